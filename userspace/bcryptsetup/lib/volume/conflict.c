// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Two changes with one sequence number. Nothing tells a key that one side added from a key that the
 * other removed, so only those on which all sides agree are kept.
 */
#include "lib/volume/internal.h"

static int keep_common_keys(struct bc_volume *volume, const struct bc_sealed *other)
{
	struct bc_volume_keys *keys = volume->keys;
	int err = 0;

	for (int i = 0; !err && i < BC_SLOTS; i++) {
		const struct bc_slot *slot = &keys->sealed.slots[i];
		const struct bc_slot *theirs = &other->slots[i];
		bool agreed =
			slot->kind && bc_slot_listing(other, slot->position, slot->nonce) == i;

		if (agreed || (!slot->kind && !theirs->kind))
			continue;
		if (i == keys->slot && !volume->access.force)
			return bc_fail(
				-EEXIST,
				"%s: its bands disagree on whether this key was removed; use "
				"another, or give {BCS_FORCE} to keep this one",
				volume->device->path);
		if (i == keys->slot)
			continue;
		if (slot->kind)
			err = bc_volume_drop_slot(volume, i);
		bc_warn("%s: its bands disagree on key slot %d, so that key is dropped; add it again "
			"if it is wanted",
			volume->device->path, i);
	}
	return err;
}

static bool is_new_side(const struct bc_volume *volume, const struct bc_band *band)
{
	if (!band->authentic || band->header.sequence != volume->header.sequence ||
	    bc_header_same(band->bytes, volume->reference->bytes))
		return false;
	bc_for_each_band(first, volume)
		if (first->authentic && bc_header_same(first->bytes, band->bytes))
			return first == band;
	return false;
}

int bc_volume_resolve_conflict(struct bc_volume *volume)
{
	struct bc_sealed *other = bc_secret_alloc(sizeof(*other));
	int err = other ? 0 : -ENOMEM;

	bc_for_each_band(band, volume) {
		if (err || !is_new_side(volume, band))
			continue;
		if (band->class != BC_HEADER_VALID || bc_header_is_relaxed(&band->header))
			err = bc_fail_unknown_feature(volume);
		else
			err = bc_master_unseal(&volume->keys->master, &band->header, other) ?:
				      keep_common_keys(volume, other);
	}
	bc_secret_free(other);
	return err;
}
