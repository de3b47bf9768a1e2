// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/cipher/openssl.h"

#include <pthread.h>
#include <string.h>

#include <openssl/provider.h>

#include "lib/base/error.h"
#include "lib/base/text.h"

static const struct {
	const char *kernel, *openssl;
	bool sized; /* OpenSSL's name holds the key's bits */
} cipher_names[] = {
	{ "aes", "AES", true },
	{ "aria", "ARIA", true },
	{ "camellia", "CAMELLIA", true },
	{ "blowfish", "BF", false },
	{ "cast5", "CAST5", false },
	{ "des", "DES", false },
	{ "des3_ede", "DES-EDE3", false },
	{ "sm4", "SM4", false },
};

static OSSL_PROVIDER *legacy;

static void unload_legacy(void)
{
	OSSL_PROVIDER_unload(legacy);
}

/* Blowfish, CAST5 and DES live there. Without it they are reported as unsupported. */
static void load_legacy(void)
{
#ifndef BC_PORTABLE /* a static program cannot safely load another system's shared objects */
	legacy = OSSL_PROVIDER_try_load(NULL, "legacy", 1);
#endif
	if (legacy)
		atexit(unload_legacy);
}

static void want_legacy(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_legacy);
}

EVP_MD *bc_openssl_digest(const char *name)
{
	EVP_MD *digest = EVP_MD_fetch(NULL, name, NULL);

	if (digest)
		return digest;
	want_legacy();
	return EVP_MD_fetch(NULL, name, NULL);
}

static EVP_CIPHER *fetch_cipher(const char *cipher, const char *mode, size_t key_size)
{
	size_t bits = key_size * 8 / (strcmp(mode, "xts") ? 1 : 2);
	char name[64] = "";

	if (strcmp(mode, "cbc") != 0 && strcmp(mode, "xts") != 0 && strcmp(mode, "ecb") != 0)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(cipher_names); i++) {
		if (strcmp(cipher, cipher_names[i].kernel) != 0)
			continue;
		if (cipher_names[i].sized) {
			bc_text_format(name, sizeof(name), "%s-%zu-%s", cipher_names[i].openssl,
				       bits, mode);
		} else {
			want_legacy();
			bc_text_format(name, sizeof(name), "%s-%s", cipher_names[i].openssl, mode);
		}
	}
	return name[0] ? EVP_CIPHER_fetch(NULL, name, NULL) : NULL;
}

static EVP_CIPHER_CTX *new_context(const char *name, const char *mode, const struct bc_secret *key,
				   bool encrypt)
{
	EVP_CIPHER *cipher = fetch_cipher(name, mode, key->size);
	EVP_CIPHER_CTX *context = cipher ? EVP_CIPHER_CTX_new() : NULL;
	/* OpenSSL would cut a long key of these two short, where the kernel refuses it. */
	size_t longest = !strcmp(name, "blowfish") ? 56 : !strcmp(name, "cast5") ? 16 : 0;
	bool ready = context && EVP_CipherInit_ex2(context, cipher, NULL, NULL, encrypt, NULL) &&
		     (longest ? key->size >= 4 && key->size <= longest &&
					EVP_CIPHER_CTX_set_key_length(context, (int)key->size) > 0 :
				key->size == (size_t)EVP_CIPHER_get_key_length(cipher)) &&
		     EVP_CipherInit_ex2(context, NULL, key->data, NULL, encrypt, NULL) &&
		     EVP_CIPHER_CTX_set_padding(context, 0);

	EVP_CIPHER_free(cipher);
	if (ready)
		return context;
	EVP_CIPHER_CTX_free(context);
	return NULL;
}

int bc_openssl_init(struct bc_openssl_cipher *cipher, const struct bc_cipher_spec *spec,
		    const struct bc_secret *key, const struct bc_secret *iv_key)
{
	if (!strcmp(spec->cipher, "cipher_null"))
		return 0;
	cipher->data[BCRYPT_DECRYPT] = new_context(spec->cipher, spec->mode, key, false);
	cipher->data[BCRYPT_ENCRYPT] = new_context(spec->cipher, spec->mode, key, true);
	if (!cipher->data[BCRYPT_DECRYPT] || !cipher->data[BCRYPT_ENCRYPT])
		return -EOPNOTSUPP;

	cipher->iv.size = EVP_CIPHER_CTX_get_iv_length(cipher->data[BCRYPT_ENCRYPT]);
	cipher->iv.block_size = cipher->iv.size;
	if (!cipher->iv.size)
		return 0;
	if (!cipher->iv.method)
		return -EOPNOTSUPP;
	if (cipher->iv.method->key == BCRYPT_IV_NO_KEY)
		return 0;
	cipher->iv_key = new_context(spec->cipher, "ecb", iv_key, true);
	return cipher->iv_key ? 0 : -EOPNOTSUPP;
}

void bc_openssl_release(struct bc_openssl_cipher *cipher)
{
	EVP_CIPHER_CTX_free(cipher->data[BCRYPT_DECRYPT]);
	EVP_CIPHER_CTX_free(cipher->data[BCRYPT_ENCRYPT]);
	EVP_CIPHER_CTX_free(cipher->iv_key);
}

static bool update(EVP_CIPHER_CTX *context, uint8_t *dst, const uint8_t *src, unsigned int size)
{
	int done;

	return EVP_CipherUpdate(context, dst, &done, src, (int)size) && done == (int)size;
}

static bool crypt_sector(const struct bcrypt_iv *iv, EVP_CIPHER_CTX *data, EVP_CIPHER_CTX *iv_key,
			 uint8_t *dst, const uint8_t *src, uint64_t position)
{
	uint8_t block[EVP_MAX_IV_LENGTH];

	if (iv->size) {
		bcrypt_iv_seed(iv, block, 1, position);
		for (unsigned int pass = 0; pass < iv->method->passes; pass++)
			if (!update(iv_key, block, block, iv->size))
				return false;
		if (!EVP_CipherInit_ex2(data, NULL, NULL, block, -1, NULL))
			return false;
	}
	return update(data, dst, src, iv->sector_size);
}

int bc_openssl_crypt(const struct bc_openssl_cipher *cipher, enum bcrypt_direction direction,
		     uint8_t *dst, const uint8_t *src, size_t count, uint64_t position)
{
	size_t sector_size = cipher->iv.sector_size;
	EVP_CIPHER_CTX *data, *iv_key;
	bool ok;

	if (!cipher->data[direction]) {
		memmove(dst, src, count * sector_size);
		return 0;
	}
	/* A context holds the chaining state, so each call works on copies. */
	data = EVP_CIPHER_CTX_new();
	iv_key = EVP_CIPHER_CTX_new();
	ok = data && iv_key && EVP_CIPHER_CTX_copy(data, cipher->data[direction]) &&
	     (!cipher->iv_key || EVP_CIPHER_CTX_copy(iv_key, cipher->iv_key));
	for (size_t done = 0; ok && done < count * sector_size; done += sector_size)
		ok = crypt_sector(&cipher->iv, data, iv_key, dst + done, src + done,
				  position + done / BC_SECTOR);
	EVP_CIPHER_CTX_free(data);
	EVP_CIPHER_CTX_free(iv_key);
	return ok ? 0 : bc_fail(-EIO, "OpenSSL failed to encrypt or decrypt a sector");
}
