/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --volume-key-file, for a volume whose header says how long the key is. */
#ifndef BC_CLI_VOLUME_VOLUME_KEY_H
#define BC_CLI_VOLUME_VOLUME_KEY_H

#include "cli/volume/unlock.h"

/* The two ways to read the file. */
struct cli_volume_key {
	struct bc_secret raw; /* its first bytes, as cryptsetup takes them */
	struct bc_secret hex; /* what its text spells out; empty if it has no such text */
};

/* Clear it after a failure too. */
int cli_volume_key_read(struct cli_volume_key *key, size_t size);
void cli_volume_key_clear(struct cli_volume_key *key);

/* Where no second lock opens, the key is assumed if it fits how->data, or --force says so. */
int cli_unlock_by_volume_key(struct bc_volume *volume, const struct cli_unlocking *how);

#endif
