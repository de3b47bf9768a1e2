/* SPDX-License-Identifier: GPL-2.0-or-later */
/* OpenSSL's primitives, in the shapes that the format uses. Every key here is 32 bytes. */
#ifndef BC_CRYPTO_PRIMITIVES_H
#define BC_CRYPTO_PRIMITIVES_H

#include "lib/codec/header.h"

#define BC_KEY_SIZE 32

/* One AES-256-GCM message, less its text. */
struct bc_box {
	const uint8_t *key;
	const uint8_t *nonce;
	const uint8_t *associated;
	size_t associated_size;
};

int bc_box_seal(const struct bc_box *box, uint8_t *sealed, uint8_t tag[BC_TAG_SIZE],
		const uint8_t *clear, size_t size);
/* -EBADMSG, with no message and with @clear wiped, if the tag fails. */
int bc_box_open(const struct bc_box *box, uint8_t *clear, const uint8_t *sealed,
		const uint8_t tag[BC_TAG_SIZE], size_t size);

int bc_hmac(uint8_t mac[BC_MAC_SIZE], const uint8_t *key, size_t key_size, const uint8_t *text,
	    size_t size);
int bc_hkdf_sized(uint8_t *key, size_t key_size, const uint8_t *input, size_t input_size,
		  const uint8_t salt[BC_ID_SIZE], const char *label);

static inline int bc_hkdf(uint8_t key[BC_KEY_SIZE], const uint8_t *input, size_t input_size,
			  const uint8_t salt[BC_ID_SIZE], const char *label)
{
	return bc_hkdf_sized(key, BC_KEY_SIZE, input, input_size, salt, label);
}

/* With a NULL @point, the base point, which gives the public half. -EBADMSG, with no message, for a result of zeros. */
int bc_x25519(uint8_t result[BC_KEY_SIZE], const uint8_t scalar[BC_KEY_SIZE], const uint8_t *point);

int bc_fail_crypto(const char *what);

#endif
