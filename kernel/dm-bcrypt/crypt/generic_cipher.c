// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/random.h>
#include <linux/slab.h>

#include "../compat.h"
#include "generic_cipher.h"

static const struct bcrypt_rare_iv *const rare_ivs[] = { &bcrypt_lmk, &bcrypt_tcw,
							 &bcrypt_elephant };

void bcrypt_generic_make_room_for(struct bcrypt_generic *cipher, struct crypto_skcipher *tfm)
{
	cipher->request_size =
		max_t(unsigned int, cipher->request_size,
		      sizeof(struct skcipher_request) + crypto_skcipher_reqsize(tfm));
}

size_t bcrypt_generic_room(const struct bcrypt_generic *cipher)
{
	return __alignof__(struct bcrypt_generic_job) + sizeof(struct bcrypt_generic_job) +
	       cipher->request_size;
}

static int init_tfms(struct bcrypt_generic *cipher, const char *algorithm, char **error)
{
	cipher->tfms = kcalloc(cipher->key.count, sizeof(*cipher->tfms), GFP_KERNEL | __GFP_NOWARN);
	if (!cipher->tfms) {
		*error = "Cannot allocate so many keys";
		return -ENOMEM;
	}
	for (unsigned int i = 0; i < cipher->key.count; i++) {
		/* cipher_capi.c says which drivers these are. */
		struct crypto_skcipher *tfm =
			crypto_alloc_skcipher(algorithm, 0, CRYPTO_ALG_ALLOCATES_MEMORY);

		if (IS_ERR(tfm)) {
			*error = "Kernel has no such cipher";
			return PTR_ERR(tfm);
		}
		cipher->tfms[i] = tfm;
		bcrypt_generic_make_room_for(cipher, tfm);
		cond_resched();
	}
	cipher->iv.size = crypto_skcipher_ivsize(cipher->tfms[0]);
	cipher->iv.block_size = crypto_skcipher_blocksize(cipher->tfms[0]);
	return 0;
}

int bcrypt_generic_check_eboiv(const struct bcrypt_generic *cipher, char **error)
{
	if (!cipher->aead && cipher->iv.block_size == cipher->iv.size)
		return 0;
	*error = "IV method needs a cipher without a tag, whose IV is one block";
	return -EINVAL;
}

static int init_rare_iv(struct bcrypt_generic *cipher, const struct bcrypt_rare_iv *method,
			char **error)
{
	cipher->rare_state = kzalloc(method->state_size, GFP_KERNEL);
	if (!cipher->rare_state) {
		*error = "Cannot allocate the IV method";
		return -ENOMEM;
	}
	cipher->rare_iv = method;
	return method->init(cipher, error);
}

static int init_iv(struct bcrypt_generic *cipher, const char *name, char **error)
{
	struct bcrypt_iv *iv = &cipher->iv;

	/* A cipher with no IV accepts any name for the IV method. */
	if (!iv->size)
		return 0;
	iv->size = max(iv->size, 8U);
	if (iv->size > BCRYPT_GENERIC_MAX_IV) {
		*error = "Cipher has an IV size that is not supported";
		return -EINVAL;
	}
	/* dm-crypt accepts this too, and leaves the IV uninitialised. */
	if (!name)
		name = "null";

	cipher->random_iv = !strcmp(name, "random");
	if (cipher->random_iv)
		return 0;
	for (unsigned int i = 0; i < ARRAY_SIZE(rare_ivs); i++)
		if (!strcmp(name, rare_ivs[i]->name))
			return init_rare_iv(cipher, rare_ivs[i], error);

	iv->method = strstarts(name, "encblkno") ? NULL : bcrypt_iv_find(name);
	if (!iv->method) {
		*error = "Unknown IV method";
		return -EINVAL;
	}
	if (!strcmp(name, "benbi") &&
	    (!is_power_of_2(iv->block_size) || iv->block_size > SECTOR_SIZE)) {
		*error = "IV method needs a block size that is a power of two, up to 512";
		return -EINVAL;
	}
	return iv->method->key == BCRYPT_IV_DATA_KEY ? bcrypt_generic_check_eboiv(cipher, error) :
						       0;
}

struct bcrypt_generic *bcrypt_generic_alloc(const struct bcrypt_generic_spec *spec, char **error)
{
	struct bcrypt_generic *cipher = kzalloc(sizeof(*cipher), GFP_KERNEL);
	int err = -ENOMEM;

	if (cipher)
		cipher->noise = kmalloc(spec->key.size, GFP_KERNEL | __GFP_NOWARN);
	if (!cipher || !cipher->noise) {
		*error = "Cannot allocate the cipher";
		goto fail;
	}
	cipher->iv = spec->iv;
	cipher->key = spec->key;
	cipher->key.parts = spec->key.count;
	err = spec->aead ? bcrypt_aead_init(cipher, spec->algorithm, error) :
			   init_tfms(cipher, spec->algorithm, error);
	if (!err)
		err = init_iv(cipher, spec->iv_name, error);
	if (!err)
		return cipher;
fail:
	bcrypt_generic_free(cipher);
	return ERR_PTR(err);
}

void bcrypt_generic_free(struct bcrypt_generic *cipher)
{
	if (!cipher)
		return;
	if (cipher->rare_iv && cipher->rare_iv->destroy)
		cipher->rare_iv->destroy(cipher->rare_state);
	kfree_sensitive(cipher->rare_state);
	for (unsigned int i = 0; cipher->tfms && i < cipher->key.count; i++)
		crypto_free_skcipher(cipher->tfms[i]);
	kfree(cipher->tfms);
	crypto_free_aead(cipher->aead);
	kfree(cipher->authenc_key);
	kfree(cipher->noise);
	kfree(cipher);
}

const char *bcrypt_generic_driver_name(const struct bcrypt_generic *cipher)
{
	return crypto_tfm_alg_driver_name(cipher->aead ? crypto_aead_tfm(cipher->aead) :
							 crypto_skcipher_tfm(cipher->tfms[0]));
}

/* Goes on after a failure, so that a wipe reaches every key that it can. */
int bcrypt_generic_set_key(struct bcrypt_generic *cipher, const u8 *key)
{
	unsigned int size = (cipher->key.size - cipher->key.extra_size) / cipher->key.count;
	int err = cipher->rare_iv ? cipher->rare_iv->set_key(cipher, key) : 0;

	if (cipher->aead)
		return bcrypt_aead_set_key(cipher, key, size) ?: err;
	for (unsigned int i = 0; i < cipher->key.count; i++)
		err = crypto_skcipher_setkey(cipher->tfms[i], key + (size_t)i * size, size) ?: err;
	return err;
}

int bcrypt_generic_wipe(struct bcrypt_generic *cipher)
{
	get_random_bytes(cipher->noise, cipher->key.size);
	return bcrypt_generic_set_key(cipher, cipher->noise);
}

static int run(struct bcrypt_generic_job *job, struct crypto_skcipher *tfm, u8 *data,
	       unsigned int size, bool encrypt)
{
	struct skcipher_request *request = (void *)job->request;

	sg_init_one(job->list, data, size);
	crypto_init_wait(&job->wait);
	skcipher_request_set_tfm(request, tfm);
	/* Never MAY_SLEEP, as in cipher_capi.c. */
	skcipher_request_set_callback(request, CRYPTO_TFM_REQ_MAY_BACKLOG, crypto_req_done,
				      &job->wait);
	skcipher_request_set_crypt(request, job->list, job->list, size, job->iv);
	return crypto_wait_req(encrypt ? crypto_skcipher_encrypt(request) :
					 crypto_skcipher_decrypt(request),
			       &job->wait);
}

int bcrypt_generic_encrypt_scratch(struct bcrypt_generic_job *job, struct crypto_skcipher *tfm,
				   unsigned int size)
{
	return run(job, tfm, job->scratch, size, true);
}

/* A block of zeros, encrypted under the first key with the sector's byte offset as the IV. */
int bcrypt_generic_make_eboiv(struct bcrypt_generic_job *job)
{
	const struct bcrypt_generic *cipher = job->cipher;
	unsigned int size = cipher->iv.size;
	int err;

	memset(job->iv, 0, size);
	*(__le64 *)job->iv = cpu_to_le64(job->number * cipher->iv.sector_size);
	memset(job->scratch, 0, size);
	err = bcrypt_generic_encrypt_scratch(job, cipher->tfms[0], size);
	memcpy(job->iv, job->scratch, size);
	return err;
}

static int make_iv(struct bcrypt_generic_job *job)
{
	const struct bcrypt_generic *cipher = job->cipher;
	const struct bcrypt_iv *iv = &cipher->iv;

	if (cipher->rare_iv)
		return cipher->rare_iv->before(job);
	if (cipher->random_iv) {
		u8 *kept = job->metadata + cipher->tag_size;

		if (job->encrypt)
			get_random_bytes(kept, iv->size);
		memcpy(job->iv, kept, iv->size);
	} else if (iv->method && iv->method->key == BCRYPT_IV_DATA_KEY) {
		return bcrypt_generic_make_eboiv(job);
	} else if (iv->method) {
		bcrypt_iv_seed(iv, job->iv, 1, job->position);
	}
	return 0;
}

int bcrypt_generic_convert(struct bcrypt_generic_job *job)
{
	const struct bcrypt_generic *cipher = job->cipher;
	unsigned int size = cipher->iv.sector_size;
	int err;

	job->number = job->position >> (cipher->iv.large_sectors ? ilog2(size) - SECTOR_SHIFT : 0);
	if (job->encrypt && cipher->metadata_size)
		memset(job->metadata, 0, cipher->metadata_size);
	err = make_iv(job);
	if (!err && cipher->aead)
		err = bcrypt_aead_convert(job);
	else if (!err)
		err = run(job, cipher->tfms[job->position & (cipher->key.count - 1)], job->data,
			  size, job->encrypt);
	return !err && cipher->rare_iv ? cipher->rare_iv->after(job) : err;
}
