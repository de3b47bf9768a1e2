// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/crypto/primitives.h"

#include <string.h>

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/kdf.h>

#include "base/error.h"
#include "base/openssl_errors.h"
#include "base/text.h"

int bc_fail_crypto(const char *what)
{
	return bc_fail(-EIO, "OpenSSL cannot compute %s; check its configuration", what);
}

/* All but the tag. NULL on failure. */
static EVP_CIPHER_CTX *run_gcm(const struct bc_box *box, bool sealing, uint8_t *out,
			       const uint8_t *in, size_t size)
{
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	int done;

	if (context &&
	    EVP_CipherInit_ex(context, EVP_aes_256_gcm(), NULL, box->key, box->nonce, sealing) &&
	    EVP_CipherUpdate(context, NULL, &done, box->associated, (int)box->associated_size) &&
	    EVP_CipherUpdate(context, out, &done, in, (int)size))
		return context;
	EVP_CIPHER_CTX_free(context);
	return NULL;
}

static int seal(const struct bc_box *box, uint8_t *sealed, uint8_t tag[BC_TAG_SIZE],
		const uint8_t *clear, size_t size)
{
	BC_OPENSSL_SCOPE;
	EVP_CIPHER_CTX *context = run_gcm(box, true, sealed, clear, size);
	int none;
	bool done = context && EVP_CipherFinal_ex(context, sealed + size, &none) &&
		    EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, BC_TAG_SIZE, tag) > 0;

	EVP_CIPHER_CTX_free(context);
	return done ? 0 : bc_fail_crypto("AES-GCM");
}

/*
 * A wrong AES-GCM would seal keys that no other machine opens, and call good ones damaged. This is
 * test case 14 of GCM's specification, in which the key, the nonce and one block are all zeros.
 */
static int check_gcm(void)
{
	static const char answer[] = "cea7403d4d606b6e074ec5d3baf39d18"
				     "d0d1c8a799996bf0265b98b5d48ab919";
	static const uint8_t zeros[BC_KEY_SIZE];
	uint8_t sealed[2 * BC_TAG_SIZE] = { 0 };
	char hex[sizeof(answer)];
	int err = seal(&(struct bc_box){ zeros, zeros, zeros, 0 }, sealed, sealed + BC_TAG_SIZE,
		       zeros, BC_TAG_SIZE);

	bc_hex(hex, sealed, sizeof(sealed));
	if (!err && strcmp(hex, answer) != 0)
		return bc_fail(-EIO, "OpenSSL's AES-256-GCM does not give the known answer; use "
				     "another OpenSSL");
	return err;
}

int bc_box_seal(const struct bc_box *box, uint8_t *sealed, uint8_t tag[BC_TAG_SIZE],
		const uint8_t *clear, size_t size)
{
	return check_gcm() ?: seal(box, sealed, tag, clear, size);
}

int bc_box_open(const struct bc_box *box, uint8_t *clear, const uint8_t *sealed,
		const uint8_t tag[BC_TAG_SIZE], size_t size)
{
	BC_OPENSSL_SCOPE;
	EVP_CIPHER_CTX *context;
	int none, err = check_gcm();

	if (err)
		return err;
	context = run_gcm(box, false, clear, sealed, size);
	if (!context ||
	    EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, BC_TAG_SIZE, (void *)tag) <= 0)
		err = bc_fail_crypto("AES-GCM");
	else if (EVP_CipherFinal_ex(context, clear + size, &none) <= 0)
		err = -EBADMSG;
	EVP_CIPHER_CTX_free(context);
	if (err)
		explicit_bzero(clear, size);
	return err;
}

int bc_hmac(uint8_t mac[BC_MAC_SIZE], const uint8_t *key, size_t key_size, const uint8_t *text,
	    size_t size)
{
	BC_OPENSSL_SCOPE;

	return HMAC(EVP_sha256(), key, (int)key_size, text, size, mac, NULL) ?
		       0 :
		       bc_fail_crypto("HMAC");
}

int bc_hkdf_sized(uint8_t *key, size_t key_size, const uint8_t *input, size_t input_size,
		  const uint8_t salt[BC_ID_SIZE], const char *label)
{
	BC_OPENSSL_SCOPE;
	const OSSL_PARAM parameters[] = {
		OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, (char *)"SHA512", 0),
		OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_KEY, (void *)input, input_size),
		OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_SALT, (void *)salt, BC_ID_SIZE),
		OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_INFO, (void *)label,
						  strlen(label)),
		OSSL_PARAM_construct_end(),
	};
	EVP_KDF *kdf = EVP_KDF_fetch(NULL, OSSL_KDF_NAME_HKDF, NULL);
	EVP_KDF_CTX *context = kdf ? EVP_KDF_CTX_new(kdf) : NULL;
	bool done = context && EVP_KDF_derive(context, key, key_size, parameters) > 0;

	EVP_KDF_CTX_free(context);
	EVP_KDF_free(kdf);
	return done ? 0 : bc_fail_crypto("HKDF");
}

static int agree(uint8_t shared[BC_KEY_SIZE], EVP_PKEY *ours, const uint8_t *point)
{
	EVP_PKEY *theirs = EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, NULL, point, BC_KEY_SIZE);
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(ours, NULL);
	size_t size = BC_KEY_SIZE;
	int err = 0;

	if (!theirs || !context || EVP_PKEY_derive_init(context) <= 0 ||
	    EVP_PKEY_derive_set_peer(context, theirs) <= 0)
		err = bc_fail_crypto("X25519");
	else if (EVP_PKEY_derive(context, shared, &size) <= 0)
		err = -EBADMSG;
	EVP_PKEY_CTX_free(context);
	EVP_PKEY_free(theirs);
	return err;
}

int bc_x25519(uint8_t result[BC_KEY_SIZE], const uint8_t scalar[BC_KEY_SIZE], const uint8_t *point)
{
	BC_OPENSSL_SCOPE;
	EVP_PKEY *ours = EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, NULL, scalar, BC_KEY_SIZE);
	size_t size = BC_KEY_SIZE;
	int err = 0;

	if (ours && point)
		err = agree(result, ours, point);
	else if (!ours || EVP_PKEY_get_raw_public_key(ours, result, &size) <= 0)
		err = bc_fail_crypto("X25519");
	EVP_PKEY_free(ours);
	return err;
}
