/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * IV methods, for any cipher on any CPU. A method turns a sector's number into a seed, and says
 * how often and under which key the block cipher then encrypts that seed to make the IV.
 */
#ifndef BCRYPT_IV_H
#define BCRYPT_IV_H

#ifdef __KERNEL__
#include <linux/stddef.h>
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

enum bcrypt_iv_key {
	BCRYPT_IV_NO_KEY, /* the seed is the IV */
	BCRYPT_IV_HASHED_KEY, /* a digest of the data key; the hash is named after a colon */
	BCRYPT_IV_DATA_KEY,
};

struct bcrypt_iv {
	const struct bcrypt_iv_method *method;
	unsigned int size; /* of one IV in bytes: 8 or more */
	unsigned int block_size; /* of the cipher: a power of two up to 512 */
	unsigned int sector_size;
	bool large_sectors; /* number whole sectors instead of 512-byte units */
};

struct bcrypt_iv_method {
	const char *name;
	/* Called through bcrypt_iv_seed(), once for many sectors. */
	void (*seed)(const struct bcrypt_iv *iv, uint8_t *out, unsigned int count,
		     uint64_t position);
	enum bcrypt_iv_key key;
	unsigned int passes;
	bool cbc_only; /* no system defines it for another mode */
};

/* Looks up a name such as "plain64" or "essiv" (without its hash). NULL if there is none. */
const struct bcrypt_iv_method *bcrypt_iv_find(const char *name);

/* Writes the seeds of @count consecutive sectors. @position is in 512-byte units. */
static inline void bcrypt_iv_seed(const struct bcrypt_iv *iv, uint8_t *out, unsigned int count,
				  uint64_t position)
{
	iv->method->seed(iv, out, count, position);
}

#endif
