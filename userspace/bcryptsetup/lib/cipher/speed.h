/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How fast this CPU encrypts sectors. */
#ifndef BC_CIPHER_SPEED_H
#define BC_CIPHER_SPEED_H

#include "lib/cipher/cipher.h"

struct bc_speed {
	const char *engine;
	uint64_t bytes_per_second[2]; /* by direction */
};

/*
 * Time @cipher with a random key on each working engine that takes it and then on OpenSSL, on one
 * core and in cache. Returns how many of the @count @speeds were filled in.
 */
int bc_speed_measure(const char *cipher, size_t key_size, uint32_t sector_size,
		     struct bc_speed *speeds, int count);

#endif
