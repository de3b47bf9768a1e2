/* SPDX-License-Identifier: GPL-2.0-or-later */
/* LUKS1 and LUKS2 volumes, through libcryptsetup. Their headers are only ever read. */
#ifndef BC_FOREIGN_LUKS_HEADER_H
#define BC_FOREIGN_LUKS_HEADER_H

#include "lib/cipher/layout.h"
#include "lib/foreign/luks_copy.h"
#include "lib/crypto/memory_hard.h"

#define BC_LUKS_SLOTS 32

struct bc_luks {
	struct crypt_device *context;
	const struct bc_device *header;
	struct bc_luks_copy copy;
	struct json_object *metadata; /* NULL in LUKS1 */

	/* As the header says: no key, and a size of 0 for "to the device's end". */
	struct bc_layout layout;
	size_t key_size; /* 0 in LUKS2 with no key slot */
	const char *label;
	bool slots[BC_LUKS_SLOTS]; /* those that unlock the data */
	char obstacle[160]; /* what keeps us from mapping it, or empty */
};

/* Release it after a failure too. */
int bc_luks_read(struct bc_luks *luks, const struct bc_device *header);
void bc_luks_release(struct bc_luks *luks);

/* Hand all that @luks holds to @layout, which only libcryptsetup can map. */
int bc_luks_delegate(struct bc_luks *luks, struct bc_layout *layout);

/* All of the layout but its key, or the reason that it cannot be mapped exactly. */
int bc_luks_layout(const struct bc_luks *luks, const struct bc_device *data,
		   struct bc_layout *layout);

/*
 * Before libcryptsetup opens one of @slots: if that takes much memory, wait for other processes
 * that do the same, and check that enough is free. End the turn after a failure too.
 */
struct bc_luks_turn {
	bool taken;
	struct bc_memory_hard_lock lock;
};

int bc_luks_turn_begin(struct bc_luks_turn *turn, const struct bc_luks *luks,
		       const bool slots[BC_LUKS_SLOTS]);
void bc_luks_turn_end(struct bc_luks_turn *turn);

/* Both give -EKEYREJECTED for a wrong secret. A negative @slot is any; @opened may be NULL. */
int bc_luks_unlock(const struct bc_luks *luks, const struct bc_secret *passphrase, int slot,
		   struct bc_secret *key, int *opened);
int bc_luks_check_key(const struct bc_luks *luks, const struct bc_secret *key);

#endif
