// SPDX-License-Identifier: GPL-2.0-or-later
/* The steps of "A change" in format-spec/writing.md. Every writer goes through here. */
#include <string.h>

#include "lib/volume/internal.h"
#include "lib/volume/volume_key_lock.h"

static void drop_unused_profiles(struct bc_header *header, const struct bc_sealed *sealed)
{
	bool used[BC_PROFILES] = { 0 };

	for (size_t i = 0; i < BC_SLOTS; i++)
		used[sealed->slots[i].profile] |= sealed->slots[i].kind != BC_KEY_NONE;
	for (size_t i = 0; i < BC_PROFILES; i++)
		if (!used[i])
			header->profiles[i] = (struct bc_profile){ 0 };
}

int bc_volume_write(struct bc_volume *volume, enum bc_commit mode)
{
	struct bc_header *header = &volume->header;
	uint8_t bytes[BC_HEADER_SIZE];
	const char *fault;
	int err = 0;

	if (!bc_header_is_keyless(header) && !bc_slots_used(&volume->keys->sealed))
		return bc_fail(-EBADMSG,
			       "%s has no key left; add one with "
			       "{bcs_add_key(volume_key_file)}",
			       volume->device->path);
	header->band_offset = 0;
	if (header->sequence < BC_SEQUENCE_MAX || mode != BC_COMMIT_REGARDLESS)
		header->sequence++;
	for (unsigned int position = 0; position < BC_LOCKS; position++)
		bc_lock_digest(bc_volume_lock(volume, position), header->lock_digests[position]);
	if (bc_header_is_keyless(header)) {
		bc_header_encode(header, bytes);
	} else {
		drop_unused_profiles(header, &volume->keys->sealed);
		header->compatible = bc_slots_features(&volume->keys->sealed);
		err = bc_master_seal(&volume->keys->master, header, &volume->keys->sealed, bytes);
	}
	if (err)
		return err;
	/* The last defence against writing a header that no reader would take. */
	fault = bc_header_check(header);
	if (fault)
		return bc_fail(-EINVAL, "%s: the new header would be invalid: %s",
			       volume->device->path, fault);
	return bc_volume_write_bands(volume, bytes, false, mode);
}

/* Reloads, with ->locks to match. Positions that are lost are left to the next change. */
static int refresh(struct bc_volume *volume)
{
	int err = bc_volume_reload(volume);

	if (!err)
		bc_volume_gather_locks(volume, volume->locks);
	return err;
}

int bc_volume_commit(struct bc_volume *volume, enum bc_commit mode)
{
	return bc_volume_write(volume, mode) ?: refresh(volume);
}

int bc_volume_heal(struct bc_volume *volume, enum bc_commit mode)
{
	uint8_t bytes[BC_HEADER_SIZE];

	if (!bc_volume_count_bad_bands(volume))
		return 0;
	memcpy(bytes, volume->reference->bytes, sizeof(bytes));
	return bc_volume_write_bands(volume, bytes, true, mode) ?: refresh(volume);
}

int bc_volume_finish_wipes(struct bc_volume *volume)
{
	struct bc_range *wipes = volume->header.wipes;
	int err;

	if (!wipes[0].length || volume->header.backup)
		return 0;
	/* Until then, a stale band may be counting on the old ones. */
	err = bc_volume_heal(volume, BC_COMMIT_ALL);
	for (size_t i = 0; !err && i < BC_WIPES; i++)
		err = bc_wipe_range(volume->device, wipes[i]);
	if (err)
		return err;
	memset(wipes, 0, sizeof(volume->header.wipes));
	return bc_volume_commit(volume, BC_COMMIT_ALL);
}

static bool caller_is_entitled(const struct bc_volume *volume)
{
	if (!volume->keys)
		return bc_volume_is_swap(volume);
	return volume->keys->slot >= 0 || volume->keys->position == BC_BY_VOLUME_KEY;
}

int bc_volume_take(struct bc_volume *volume)
{
	int err;

	if (bc_volume_key_is_assumed(volume))
		return bc_fail(-EKEYREJECTED,
			       "%s: this volume key does not allow a change to the header; use a "
			       "passphrase or another key",
			       volume->device->path);
	err = bc_device_lock(volume->device) ?: bc_volume_reload(volume);
	if (err)
		return err;
	if (!caller_is_entitled(volume))
		return bc_fail(-EKEYREJECTED,
			       "%s: its keys were changed meanwhile; try again with a current one",
			       volume->device->path);
	return bc_volume_check_changeable(volume);
}

/* Puts a salvaged header on the disk, so that the next change need not overwrite its only pieces. */
static int secure_salvage(struct bc_volume *volume)
{
	uint8_t bytes[BC_HEADER_SIZE];

	if (volume->reference->offset != BC_NOWHERE)
		return 0;
	memcpy(bytes, volume->reference->bytes, sizeof(bytes));
	return bc_volume_write_bands(volume, bytes, true, BC_COMMIT_ANY) ?:
									   bc_volume_reload(volume);
}

/* A mended sector has a new filler, and so needs its second lock again. */
static int mend_locks(struct bc_volume *volume, uint64_t lost)
{
	int err = bc_volume_mend_locks(volume, lost);

	for (unsigned int position = 0; !err && volume->keys && position < BC_LOCKS; position++)
		if (lost >> position & 1 && bc_slot_at(&volume->keys->sealed, position) >= 0)
			err = bc_volume_place_second_lock(volume, position);
	return err;
}

int bc_volume_begin(struct bc_volume *volume)
{
	int err = bc_volume_take(volume);
	uint64_t lost;

	if (err)
		return err;
	lost = bc_volume_gather_locks(volume, volume->locks);
	err = mend_locks(volume, lost);
	/* Merge conflicting headers first; writing one now would destroy the others. */
	if (!err && volume->conflict)
		err = bc_volume_resolve_conflict(volume);
	else if (!err && lost)
		err = secure_salvage(volume);
	if (err)
		return err;
	if (lost || volume->conflict) {
		bc_volume_drop_lost_keys(volume);
		/* Only the volume key gets here with no key left, and it may be about to add one. */
		if (volume->keys && !bc_slots_used(&volume->keys->sealed))
			return 0;
		err = bc_volume_commit(volume, BC_COMMIT_ANY);
	} else if (!bc_volume_count_bands(volume, BC_BAND_GOOD)) {
		err = bc_volume_heal(volume, BC_COMMIT_ANY);
	}
	return err ?: bc_volume_finish_wipes(volume);
}

int bc_volume_end(struct bc_volume *volume, int err)
{
	bc_device_unlock(volume->device);
	return err;
}
