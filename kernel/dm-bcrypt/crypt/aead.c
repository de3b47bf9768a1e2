// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Authenticated ciphers. A sector's tag also covers its offset in the mapping and its IV:
 *
 *	offset (64 bits, little-endian) | IV | data | tag
 */
#include <crypto/authenc.h>
#include <crypto/hash.h>
#include <linux/rtnetlink.h>
#include <linux/slab.h>

#include "generic_cipher.h"

/* How authenc() wants its two keys. */
struct authenc_key {
	struct rtattr header;
	struct crypto_authenc_key_param param;
	u8 keys[]; /* the MAC's, then the cipher's */
};

int bcrypt_aead_find_mac_size(struct bcrypt_key_layout *key, const char *algorithm, char **error)
{
	size_t prefix = str_has_prefix(algorithm, "authenc(");
	char name[CRYPTO_MAX_ALG_NAME];
	struct crypto_ahash *mac;

	if (!prefix && key->mac_size) {
		*error = "integrity_key_size needs an authenc() cipher";
		return -EINVAL;
	}
	if (!prefix)
		return 0;
	strscpy(name, algorithm + prefix, sizeof(name));
	*strchrnul(name, ',') = '\0';
	mac = crypto_alloc_ahash(name, 0, CRYPTO_ALG_ALLOCATES_MEMORY);
	if (IS_ERR(mac)) {
		*error = "Kernel has no such MAC";
		return PTR_ERR(mac);
	}
	if (!key->mac_size)
		key->mac_size = crypto_ahash_digestsize(mac);
	crypto_free_ahash(mac);
	return 0;
}

int bcrypt_aead_init(struct bcrypt_generic *cipher, const char *algorithm, char **error)
{
	struct crypto_aead *tfm = crypto_alloc_aead(algorithm, 0, CRYPTO_ALG_ALLOCATES_MEMORY);

	if (IS_ERR(tfm)) {
		*error = "Kernel has no such authenticated cipher";
		return PTR_ERR(tfm);
	}
	cipher->aead = tfm;
	cipher->request_size = sizeof(struct aead_request) + crypto_aead_reqsize(tfm);
	cipher->iv.size = crypto_aead_ivsize(tfm);
	cipher->iv.block_size = crypto_aead_blocksize(tfm);
	cipher->authenc_key =
		kmalloc(sizeof(struct authenc_key) + cipher->key.size, GFP_KERNEL | __GFP_NOWARN);
	if (!cipher->authenc_key) {
		*error = "Cannot allocate the key";
		return -ENOMEM;
	}
	return 0;
}

int bcrypt_aead_set_key(struct bcrypt_generic *cipher, const u8 *key, unsigned int size)
{
	struct authenc_key *packed = (void *)cipher->authenc_key;
	unsigned int mac_size = cipher->key.mac_size;
	int err;

	if (!mac_size)
		return crypto_aead_setkey(cipher->aead, key, size);
	if (size < mac_size)
		return -EINVAL;

	packed->header.rta_type = CRYPTO_AUTHENC_KEYA_PARAM;
	packed->header.rta_len = sizeof(*packed);
	packed->param.enckeylen = cpu_to_be32(size - mac_size);
	memcpy(packed->keys, key + size - mac_size, mac_size);
	memcpy(packed->keys + mac_size, key, size - mac_size);
	err = crypto_aead_setkey(cipher->aead, cipher->authenc_key, sizeof(*packed) + size);
	memzero_explicit(packed->keys, size);
	return err;
}

int bcrypt_aead_convert(struct bcrypt_generic_job *job)
{
	const struct bcrypt_generic *cipher = job->cipher;
	unsigned int size = cipher->iv.sector_size, head = sizeof(__le64) + cipher->iv.size;
	struct aead_request *request = (void *)job->request;

	*(__le64 *)job->scratch = cpu_to_le64(job->offset);
	memcpy(job->scratch + sizeof(__le64), job->iv, cipher->iv.size);
	sg_init_table(job->list, ARRAY_SIZE(job->list));
	sg_set_buf(&job->list[0], job->scratch, head);
	sg_set_buf(&job->list[1], job->data, size);
	sg_set_buf(&job->list[2], job->metadata, cipher->tag_size);

	crypto_init_wait(&job->wait);
	aead_request_set_tfm(request, cipher->aead);
	aead_request_set_callback(request, CRYPTO_TFM_REQ_MAY_BACKLOG, crypto_req_done, &job->wait);
	aead_request_set_ad(request, head);
	aead_request_set_crypt(request, job->list, job->list,
			       job->encrypt ? size : size + cipher->tag_size, job->iv);
	return crypto_wait_req(job->encrypt ? crypto_aead_encrypt(request) :
					      crypto_aead_decrypt(request),
			       &job->wait);
}
