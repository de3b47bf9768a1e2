/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Threshold keys: Shamir's scheme over GF(2^8), as in format-spec/keys.md. */
#ifndef BC_CRYPTO_SECRET_SHARING_H
#define BC_CRYPTO_SECRET_SHARING_H

#include "base/secure_memory.h"
#include "lib/codec/slots.h"
#include "lib/crypto/key_text.h"

#define BC_SHARES_MAX 255

/* A share's payload, byte for byte. */
struct bc_share {
	uint8_t volume[4];
	uint8_t set[BC_SHARE_SET_SIZE];
	uint8_t threshold;
	uint8_t x;
	uint8_t y[BC_GENERATED_SIZE];
};

/* Keep it in locked memory. All zero is the empty state. */
struct bc_shares {
	struct bc_share list[BC_SHARES_MAX];
	unsigned int count;
};

/* A new set of @count shares of @secret, any @threshold of which give it back. */
int bc_shares_split(struct bc_shares *shares, const uint8_t secret[BC_GENERATED_SIZE],
		    const uint8_t *volume_id, unsigned int threshold, unsigned int count);

/* Whether @text is a share, or was meant as one. */
enum bc_keytext_match bc_share_match(struct bc_secret text);

/* The value at @x of the polynomials through @shares: the secret, at 0. False if two share an x. */
bool bc_shares_interpolate(const struct bc_share *const *shares, unsigned int count, uint8_t x,
			   uint8_t y[BC_GENERATED_SIZE]);

#endif
