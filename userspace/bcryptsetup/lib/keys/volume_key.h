/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The volume key itself, from a file, for a volume whose header says how long the key is. */
#ifndef BC_KEYS_VOLUME_KEY_H
#define BC_KEYS_VOLUME_KEY_H

#include "lib/keys/key.h"

/* The two ways to read the file. */
struct bc_given_volume_key {
	struct bc_secret raw; /* its first bytes, as cryptsetup takes them */
	struct bc_secret hex; /* what its text spells out; empty if it has no such text */
};

/* Clear it after a failure too. */
int bc_volume_key_read(struct bcs_key *source, struct bc_given_volume_key *key, size_t size);
void bc_volume_key_clear(struct bc_given_volume_key *key);

#endif
