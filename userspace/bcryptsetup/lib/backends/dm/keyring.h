/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Handing a volume key to a target through the kernel's keyring. */
#ifndef BC_BACKENDS_DM_KEYRING_H
#define BC_BACKENDS_DM_KEYRING_H

#include "base/secure_memory.h"

struct bc_dm_key {
	/*
	 * The <key> of a table line. It ends in a digest of the key, so two references are equal
	 * just if their keys are.
	 */
	char reference[96];
	int32_t serial;
};

/* Lend the key to this thread's keyring, from which no process can read it back. */
int bc_dm_key_lend(struct bc_dm_key *loan, const struct bc_secret *key);
/* The target has its own copy by now. Safe after a failed loan. */
void bc_dm_key_recall(struct bc_dm_key *loan);

#endif
