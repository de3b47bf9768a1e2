// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/cipher/openssl.h"

#include <pthread.h>
#include <string.h>

#include <openssl/provider.h>
#include <openssl/sha.h>

#include "base/error.h"
#include "base/openssl_errors.h"
#include "base/text.h"
#include "lib/cipher/known_answers.h"

/* Made once, and kept for the life of the process. */
static struct {
	OSSL_LIB_CTX *library;
	OSSL_PROVIDER *standard, *legacy;
} private;

static void load_legacy(void)
{
#ifndef BC_PORTABLE /* a static program cannot safely load another system's shared objects */
	private.library = OSSL_LIB_CTX_new();
#endif
	if (!private.library)
		return;
	private.standard = OSSL_PROVIDER_load(private.library, "default");
	private.legacy = OSSL_PROVIDER_load(private.library, "legacy");
}

/*
 * Blowfish, CAST5, DES and Whirlpool are in the legacy provider. It goes into a library context of
 * our own, so that the host does not gain them. Without it they are reported as unsupported.
 */
static OSSL_LIB_CTX *legacy_library(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_legacy);
	return private.library;
}

EVP_MD *bc_openssl_digest(const char *name)
{
	BC_OPENSSL_SCOPE;

	return EVP_MD_fetch(NULL, name, NULL) ?: EVP_MD_fetch(legacy_library(), name, NULL);
}

bool bc_openssl_pbkdf2(struct bc_secret key, struct bc_secret password, const uint8_t *salt,
		       size_t salt_size, const char *hash, int iterations)
{
	BC_OPENSSL_SCOPE;
	EVP_MD *usual = EVP_MD_fetch(NULL, hash, NULL), *digest = bc_openssl_digest(hash);
	/* PBKDF2 looks the digest up again, in this thread's default context. NULL changes nothing. */
	OSSL_LIB_CTX *before = OSSL_LIB_CTX_set0_default(usual ? NULL : legacy_library());
	bool done = digest && PKCS5_PBKDF2_HMAC((const char *)password.data, (int)password.size,
						salt, (int)salt_size, iterations, digest,
						(int)key.size, key.data) == 1;

	OSSL_LIB_CTX_set0_default(before);
	EVP_MD_free(usual);
	EVP_MD_free(digest);
	return done;
}

static EVP_CIPHER_CTX *new_context(const struct bc_known_cipher *known, const struct bc_secret *key,
				   bool encrypt)
{
	/* SM4 would take the tweak of GB/T 17964. The other ciphers ignore this. */
	const OSSL_PARAM options[] = {
		OSSL_PARAM_construct_utf8_string("xts_standard", (char *)"IEEE", 0),
		OSSL_PARAM_construct_end(),
	};
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	EVP_CIPHER *cipher;
	bool ready;

	cipher = EVP_CIPHER_fetch(known->legacy ? legacy_library() : NULL, known->openssl, NULL);
	ready = cipher && context &&
		EVP_CipherInit_ex2(context, cipher, NULL, NULL, encrypt, options) &&
		EVP_CIPHER_CTX_set_key_length(context, (int)key->size) > 0 &&
		EVP_CipherInit_ex2(context, NULL, key->data, NULL, encrypt, NULL) &&
		EVP_CIPHER_CTX_set_padding(context, 0);
	EVP_CIPHER_free(cipher);
	if (ready)
		return context;
	EVP_CIPHER_CTX_free(context);
	return NULL;
}

static int set_data_key(struct bc_openssl_cipher *cipher, const struct bc_known_cipher *known,
			const struct bc_secret *key)
{
	cipher->data[BCRYPT_DECRYPT] = new_context(known, key, false);
	cipher->data[BCRYPT_ENCRYPT] = new_context(known, key, true);
	if (!cipher->data[BCRYPT_DECRYPT] || !cipher->data[BCRYPT_ENCRYPT])
		return -EOPNOTSUPP;
	cipher->iv.size = EVP_CIPHER_CTX_get_iv_length(cipher->data[BCRYPT_ENCRYPT]);
	cipher->iv.block_size = cipher->iv.size;
	return 0;
}

/* The test input of known_answers.h, run through the same calls as a volume's sectors. */
static int check_answer(const struct bc_known_cipher *known)
{
	struct bc_openssl_cipher trial = {
		.iv = { .method = bcrypt_iv_find("plain64"), .sector_size = BC_SECTOR },
	};
	uint8_t key[BC_ANSWER_KEY_MAX], clear[BC_SECTOR], sector[BC_SECTOR];
	uint8_t digest[SHA256_DIGEST_LENGTH] = { 0 };
	char answer[2 * sizeof(digest) + 1];
	int err;

	for (size_t i = 0; i < sizeof(clear); i++)
		clear[i] = i % BC_ANSWER_MODULUS;
	for (size_t i = 0; i < sizeof(key); i++)
		key[i] = clear[BC_ANSWER_KEY_STEP * i];
	err = set_data_key(&trial, known, &(struct bc_secret){ key, known->key_max });
	if (!err)
		err = bc_openssl_crypt(&trial, BCRYPT_ENCRYPT, sector, clear, 1, BC_ANSWER_SECTOR);
	if (!err) {
		SHA256(sector, sizeof(sector), digest);
		err = bc_openssl_crypt(&trial, BCRYPT_DECRYPT, sector, sector, 1, BC_ANSWER_SECTOR);
	}
	bc_openssl_release(&trial);
	bc_hex(answer, digest, sizeof(digest));
	if (!err &&
	    (!bc_text_after(answer, known->answer) || memcmp(sector, clear, BC_SECTOR) != 0))
		return bc_fail(
			-EIO,
			"OpenSSL's %s does not give the known answer, so it would garble the "
			"data; open the volume in the kernel, or use another OpenSSL",
			known->openssl);
	return err;
}

static int find_checked(const struct bc_known_cipher **known, const char *cipher, const char *mode,
			const struct bc_secret *key)
{
	*known = bc_known_cipher_find(cipher, mode, key->size);
	return *known ? check_answer(*known) : -EOPNOTSUPP;
}

int bc_openssl_init(struct bc_openssl_cipher *cipher, const struct bc_cipher_spec *spec,
		    const struct bc_secret *key, const struct bc_secret *iv_key)
{
	BC_OPENSSL_SCOPE;
	const struct bc_known_cipher *known;
	int err;

	if (!strcmp(spec->cipher, "cipher_null"))
		return 0;
	err = find_checked(&known, spec->cipher, spec->mode, key);
	if (!err)
		err = set_data_key(cipher, known, key);
	if (err || !cipher->iv.size)
		return err;
	if (!cipher->iv.method)
		return -EOPNOTSUPP;
	if (cipher->iv.method->key == BCRYPT_IV_NO_KEY)
		return 0;
	err = find_checked(&known, spec->cipher, "ecb", iv_key);
	if (err)
		return err;
	cipher->iv_key = new_context(known, iv_key, true);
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
	BC_OPENSSL_SCOPE;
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
