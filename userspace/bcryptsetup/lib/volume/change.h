/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Changes to an unlocked volume on a writable device (format-spec/writing.md). Each takes the
 * metadata lock and reads the bands again, so none is lost to another process, and nobody waits on
 * a prompt. After a failure the volume is good only for bc_volume_free().
 */
#ifndef BC_VOLUME_CHANGE_H
#define BC_VOLUME_CHANGE_H

#include "lib/volume/volume.h"

/* The checks that every change makes, for use before asking the user anything. */
int bc_volume_check_changeable(const struct bc_volume *volume);

/* NULL leaves either as it is. */
int bc_volume_rename(struct bc_volume *volume, const uint8_t *uuid, const char *label);
int bc_volume_store_discards(struct bc_volume *volume, bool allow);
/* Every integrity tag is written: the volume may be used from now on. */
int bc_volume_finish(struct bc_volume *volume, uint64_t cleartext_size);

/* Makes all four bands good. The volume was read with ->repair; keyless swap needs no unlocking. */
int bc_volume_repair(struct bc_volume *volume);

/* Fails unless @label fits a text field. */
int bc_label_check(const char *label);

/* enrol.c and key_changes.c */
struct bc_new_key {
	struct bc_credential *credential;
	struct bc_kdf_request kdf;
	struct bc_profile profile; /* blank, unless bc_new_key_derive() has chosen it */
	struct bc_slot description; /* kind, label and shares; the rest is filled in */
	uint8_t challenge[BC_CHALLENGE_SIZE]; /* what a command answered */
	int slot; /* where it must go, or BC_ANY_SLOT; then where it went */
	const struct bc_token_record *token; /* of a token key */
	bool unique_label; /* see bc_volume_check_label() */

	/* If set, bc_volume_add_key() calls it just before it writes, and gives up if it fails. */
	int (*deliver)(void *context);
	void *context;
};

/* For a new volume: does the slow step, which can fail, before anything is overwritten. */
int bc_new_key_derive(struct bc_new_key *key);
/* The challenge for a new command key; @replacing the caller's own. */
int bc_volume_next_challenge(const struct bc_volume *volume, bool replacing,
			     uint8_t challenge[BC_CHALLENGE_SIZE]);
/* With ->unique_label, fails if a key has that label, and sets ->slot to its slot. */
int bc_volume_check_label(const struct bc_volume *volume, struct bc_new_key *key);
/* Under a volume key that is only assumed (volume_key_lock.h), this drops every other key. */
int bc_volume_add_key(struct bc_volume *volume, struct bc_new_key *key);
/* Replaces the key that unlocked the volume. */
int bc_volume_change_key(struct bc_volume *volume, struct bc_new_key *key);
/* Replaces the key in ->slot. */
int bc_volume_replace_key(struct bc_volume *volume, struct bc_new_key *key);
/* Fails if less would be left than was @agreed. Without its last key, the volume is erased. */
int bc_volume_remove_key(struct bc_volume *volume, int slot, enum bc_keys_left agreed);
/* After a change: a slot that @credential opens, or BC_ANY_SLOT, in *@slot. */
int bc_volume_find_key(struct bc_volume *volume, struct bc_credential *credential, int *slot);

/* erase.c. Erasing needs no key, and works where no header is intact. */
int bc_volume_check_erasable(struct bc_device *device, bool force);
int bc_volume_erase(struct bc_device *device, bool force);
int bc_volume_destroy(struct bc_volume *volume);

/* resize.c. @data is as for bc_volume_layout(). */
struct bc_geometry {
	uint64_t volume_size;
	uint64_t data_size;
	uint64_t device_size; /* what @data must hold */
	bool cut; /* the file, as soon as its old tail is wiped */
};

/* For a cleartext of @size bytes, or with 0 for all that @data has room for. Changes nothing. */
int bc_volume_plan_resize(const struct bc_volume *volume, const struct bc_device *data,
			  uint64_t size, struct bc_geometry *geometry);
/*
 * A resize has steps outside this folder (a file, a mapping), which need the same lock. This takes
 * it until the device is unlocked or closed, and fails if the size has changed since unlocking.
 */
int bc_volume_hold(struct bc_volume *volume);
/* The volume is held. */
int bc_volume_resize(struct bc_volume *volume, const struct bc_geometry *geometry);

#endif
