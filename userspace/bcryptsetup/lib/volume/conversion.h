/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The changes that a conversion makes to the header (format-spec/conversion.md). The volume is
 * unlocked, and was read with ->converting. Each fails unless it has reached every band.
 */
#ifndef BC_VOLUME_CONVERSION_H
#define BC_VOLUME_CONVERSION_H

#include "lib/volume/change.h"

/* The keys that a re-encryption keeps, a bit for each slot. It lies in locked memory. */
struct bc_kept_keys {
	uint64_t given, carried;
	struct bc_lock_key lock_keys[BC_SLOTS]; /* of those that were given */
};

/* conversion.c */
/* Brings every band up to date. */
int bc_volume_level(struct bc_volume *volume);
/* Whether the change that ended a conversion has missed a band. */
bool bc_volume_ended_in_part(const struct bc_volume *volume);
/* Sets the bit. Fails if the keys or the size have changed since the volume was unlocked. */
int bc_volume_announce(struct bc_volume *volume, const struct bc_conversion *conversion);
/* @new_key is for a re-encryption that starts to move data, and otherwise NULL. */
int bc_volume_step_to(struct bc_volume *volume, enum bc_step step, bool tail_only,
		      const struct bc_secret *new_key);
/* Leaves an ordinary volume, in the new form. */
int bc_volume_conclude(struct bc_volume *volume, struct bc_device *data);

/* rekey.c */
/* A bit for each slot whose key can be carried over without its secret. */
int bc_volume_find_carriable(struct bc_volume *volume, uint64_t *slots);
/* The change to BC_STEP_REKEYED. It drops each key that is not in @kept. */
int bc_volume_rekey(struct bc_volume *volume, const struct bc_kept_keys *kept,
		    struct bc_device *data);

#endif
