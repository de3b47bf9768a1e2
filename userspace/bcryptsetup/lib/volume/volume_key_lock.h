/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unlocking with the volume key itself: "The second lock" in format-spec/keys.md. */
#ifndef BC_VOLUME_VOLUME_KEY_LOCK_H
#define BC_VOLUME_VOLUME_KEY_LOCK_H

#include "lib/volume/volume.h"

/* For ->keys->position, where the caller has no lock. ->keys->slot is then -1. */
enum {
	BC_BY_VOLUME_KEY = BC_LOCKS,
	BC_BY_ASSUMED_VOLUME_KEY,
};

/* 1 if @key opens a second lock, and so unlocks the volume. 0 if it is wrong, or there is none. */
int bc_volume_unlock_by_key(struct bc_volume *volume, struct bc_secret key);

/*
 * Takes @key, of the header's key size, on trust. That gives a layout, but the header is not
 * authenticated, the slots are unknown, and the only change allowed is bc_volume_add_key().
 */
int bc_volume_assume_key(struct bc_volume *volume, struct bc_secret key);

static inline bool bc_volume_key_is_assumed(const struct bc_volume *volume)
{
	return volume->keys && volume->keys->position == BC_BY_ASSUMED_VOLUME_KEY;
}

/* For this folder: puts a second lock in the sector at @position of ->locks. */
int bc_volume_place_second_lock(struct bc_volume *volume, unsigned int position);

#endif
