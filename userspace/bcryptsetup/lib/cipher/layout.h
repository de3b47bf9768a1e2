/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a volume's data lies and how it is encrypted: all that a back end needs of any format. */
#ifndef BC_CIPHER_LAYOUT_H
#define BC_CIPHER_LAYOUT_H

#include "lib/base/secret.h"

#define BC_CIPHER_TEXT_MAX 128
#define BC_SWAP_TYPE "swap"

struct bc_layout {
	const char *type; /* "bcrypt", "swap", "luks1", "luks2", "tcrypt" or "plain" */
	char uuid[40]; /* empty where the format has none */

	char cipher[BC_CIPHER_TEXT_MAX]; /* as in the table line: "aes-cbc-essiv:sha256" */
	struct bc_secret key;
	uint32_t sector_size; /* 512 to 4096 */
	uint64_t iv_offset; /* in 512-byte sectors */
	bool iv_large_sectors; /* IVs count whole sectors, not 512-byte ones */

	uint64_t offset; /* of the data on the device, in bytes */
	uint64_t size; /* of the cleartext, in bytes */
	bool allow_discards;
	unsigned int crypt_flags; /* see crypt_flags.h */

	/* With an algorithm, dm-integrity fills @area_size bytes from @offset, and holds the data. */
	struct {
		char algorithm[32]; /* "hmac-sha256", or empty */
		struct bc_secret key, journal_key;
		uint64_t area_size;
	} integrity;
};

/* Wipes the keys. Safe on a layout that is all zero. */
static inline void bc_layout_clear(struct bc_layout *layout)
{
	bc_secret_clear(&layout->key);
	bc_secret_clear(&layout->integrity.key);
	bc_secret_clear(&layout->integrity.journal_key);
}

#endif
