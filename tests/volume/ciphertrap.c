// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An LD_PRELOAD library that makes one of OpenSSL's ciphers wrong in a way that a round trip cannot
 * show: the cipher named by CIPHERTRAP_NAME gets another key than it was given.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include <openssl/evp.h>

static const unsigned char *spoil(EVP_CIPHER_CTX *context, const EVP_CIPHER *cipher,
				  const unsigned char *key, unsigned char copy[EVP_MAX_KEY_LENGTH])
{
	const char *name = getenv("CIPHERTRAP_NAME");

	if (!key || !name || !EVP_CIPHER_is_a(cipher ?: EVP_CIPHER_CTX_get0_cipher(context), name))
		return key;
	memcpy(copy, key,
	       cipher ? EVP_CIPHER_get_key_length(cipher) : EVP_CIPHER_CTX_get_key_length(context));
	copy[0] ^= 0x80;
	return copy;
}

int EVP_CipherInit_ex2(EVP_CIPHER_CTX *ctx, const EVP_CIPHER *cipher, const unsigned char *key,
		       const unsigned char *iv, int enc, const OSSL_PARAM params[])
{
	__typeof__(EVP_CipherInit_ex2) *real = dlsym(RTLD_NEXT, "EVP_CipherInit_ex2");
	unsigned char copy[EVP_MAX_KEY_LENGTH];

	return real(ctx, cipher, spoil(ctx, cipher, key, copy), iv, enc, params);
}

int EVP_CipherInit_ex(EVP_CIPHER_CTX *ctx, const EVP_CIPHER *cipher, ENGINE *impl,
		      const unsigned char *key, const unsigned char *iv, int enc)
{
	(void)impl;
	return EVP_CipherInit_ex2(ctx, cipher, key, iv, enc, NULL);
}
