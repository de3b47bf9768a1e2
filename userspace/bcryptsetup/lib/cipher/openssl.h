/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of cipher.h that OpenSSL serves. */
#ifndef BC_CIPHER_OPENSSL_H
#define BC_CIPHER_OPENSSL_H

#include <openssl/evp.h>

#include "engine/engine.h"
#include "lib/cipher/spec.h"

struct bc_openssl_cipher {
	EVP_CIPHER_CTX *data[2]; /* by direction; NULL for the null cipher */
	EVP_CIPHER_CTX *iv_key;
	struct bcrypt_iv iv;
};

/* The digest that the kernel calls @name, for EVP_MD_free(); NULL if OpenSSL has none. */
EVP_MD *bc_openssl_digest(const char *name);
/* Fill @key, using any such digest. Records no message. */
bool bc_openssl_pbkdf2(struct bc_secret key, struct bc_secret password, const uint8_t *salt,
		       size_t salt_size, const char *hash, int iterations);

/*
 * @cipher starts with all but ->iv's method and sector fields zero. Release it after a failure too.
 * -EOPNOTSUPP, with no message, if OpenSSL lacks the cipher; -EIO if it fails its known answer.
 */
int bc_openssl_init(struct bc_openssl_cipher *cipher, const struct bc_cipher_spec *spec,
		    const struct bc_secret *key, const struct bc_secret *iv_key);
void bc_openssl_release(struct bc_openssl_cipher *cipher);

/* As bcrypt_aes_crypt(). */
int bc_openssl_crypt(const struct bc_openssl_cipher *cipher, enum bcrypt_direction direction,
		     uint8_t *dst, const uint8_t *src, size_t count, uint64_t position);

#endif
