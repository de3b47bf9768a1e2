/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Threshold keys: Shamir's scheme over GF(2^8), as in format-spec/keys.md. */
#ifndef BC_KEYS_SHARES_H
#define BC_KEYS_SHARES_H

#include "lib/base/secret.h"
#include "lib/format/slots.h"
#include "lib/keys/keytext.h"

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

/* Takes one more share, or says what is wrong with it, calling it @name. */
int bc_shares_add(struct bc_shares *shares, struct bc_secret text, const uint8_t *volume_id,
		  const char *name);
/* sharefile.c. The same for all that the file @path holds, which is @text. */
int bc_shares_add_file(struct bc_shares *shares, struct bc_secret text, const uint8_t *volume_id,
		       const char *path);
bool bc_shares_suffice(const struct bc_shares *shares);
int bc_shares_combine(const struct bc_shares *shares, uint8_t secret[BC_GENERATED_SIZE]);

#endif
