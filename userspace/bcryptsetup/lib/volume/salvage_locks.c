// SPDX-License-Identifier: GPL-2.0-or-later
/* Making one sound header and lock field out of whatever the bands still hold. */
#include <string.h>

#include "lib/codec/bytes.h"
#include "lib/codec/salvage.h"
#include "lib/volume/internal.h"
#include "lib/volume/token_records.h"

static bool header_is_right(const uint8_t *block, const void *unused)
{
	(void)unused;
	return bc_header_checksum_holds(block);
}

/* Whether @band, whose magic is gone, was a copy of @known: unrelated data would swamp the search. */
static bool resembles(const struct bc_band *band, const struct bc_band *known)
{
	for (size_t at = BC_SECTOR; at < BC_HEADER_SIZE; at += BC_SECTOR)
		if (!bc_all_zero(band->bytes + at, BC_SECTOR) &&
		    !memcmp(band->bytes + at, known->bytes + at, BC_SECTOR))
			return true;
	return false;
}

static bool is_fragment(const struct bc_volume *volume, const struct bc_band *band)
{
	if (band->class != BC_HEADER_ABSENT || bc_header_has_magic(band->bytes))
		return band->class == BC_HEADER_DAMAGED;
	bc_for_each_band(known, volume)
		if (known->class == BC_HEADER_DAMAGED && resembles(band, known))
			return true;
	return false;
}

bool bc_volume_salvage_header(const struct bc_volume *volume, uint8_t *bytes)
{
	struct bc_salvage job = { .size = BC_HEADER_SIZE, .is_right = header_is_right };
	bool backup = false;

	bc_for_each_band(band, volume) {
		if (is_fragment(volume, band))
			job.copies[job.count++] = band->bytes;
		backup |= band->class == BC_HEADER_DAMAGED && band->header.backup;
	}
	if (!bc_salvage(&job, bytes)) {
		memset(bytes, 0, BC_HEADER_SIZE);
		return false;
	}
	bc_header_place(bytes, 0, backup && volume->device->size < BC_VOLUME_SIZE_MIN);
	return true;
}

const uint8_t *bc_volume_intact_lock(const struct bc_volume *volume, unsigned int position)
{
	bc_for_each_band(band, volume)
		if (bc_lock_matches(bc_band_lock(band, position),
				    volume->header.lock_digests[position]))
			return bc_band_lock(band, position);
	return NULL;
}

static bool lock_is_right(const uint8_t *block, const void *digest)
{
	return bc_lock_matches(block, digest);
}

static bool salvage_lock(const struct bc_volume *volume, unsigned int position, uint8_t *lock)
{
	struct bc_salvage job = { .size = BC_LOCK_SIZE,
				  .is_right = lock_is_right,
				  .context = volume->header.lock_digests[position] };

	bc_for_each_band(band, volume)
		if (bc_is_band_offset(&volume->header, band->offset))
			job.copies[job.count++] = bc_band_lock(band, position);
	return bc_salvage(&job, lock);
}

uint64_t bc_volume_gather_locks(const struct bc_volume *volume, uint8_t *locks)
{
	uint64_t lost = 0;

	for (unsigned int position = 0; position < BC_LOCKS; position++) {
		const uint8_t *intact = bc_volume_intact_lock(volume, position);
		uint8_t *lock = locks + position * BC_LOCK_SIZE;

		if (intact)
			memmove(lock, intact, BC_LOCK_SIZE);
		else if (!salvage_lock(volume, position, lock))
			lost |= (uint64_t)1 << position;
	}
	return lost;
}

/* Of the copies that still have @slot's nonce, the one whose working part most others agree with. */
static const uint8_t *likeliest_lock(const struct bc_volume *volume, const struct bc_slot *slot)
{
	const uint8_t *best = NULL;
	unsigned int most = 0;

	bc_for_each_band(band, volume) {
		const uint8_t *lock = bc_band_lock(band, slot->position);
		unsigned int votes = 0;

		if (band->offset == BC_NOWHERE || memcmp(lock, slot->nonce, BC_NONCE_SIZE) != 0)
			continue;
		bc_for_each_band(other, volume)
			votes += other->offset != BC_NOWHERE &&
				 !memcmp(lock, bc_band_lock(other, slot->position),
					 slot->carried ? BC_LOCK_KEPT : BC_LOCK_USED);
		if (votes > most) {
			most = votes;
			best = lock;
		}
	}
	return best;
}

static int mend_lock(struct bc_volume *volume, unsigned int position)
{
	struct bc_volume_keys *keys = volume->keys;
	int slot = keys ? bc_slot_at(&keys->sealed, position) : -1;
	uint8_t *lock = bc_volume_lock(volume, position);
	const uint8_t *copy;
	int err = bc_random(lock, BC_LOCK_SIZE);

	if (err || slot < 0)
		return err;
	/* The caller's own lock has just opened, so only its filler was hit. */
	copy = slot == keys->slot ? keys->lock : likeliest_lock(volume, &keys->sealed.slots[slot]);
	/* Nothing vouches for another key's token record, and a renewal would trust its settings. */
	if (!copy || (slot != keys->slot && keys->sealed.slots[slot].kind == BC_KEY_TOKEN)) {
		bc_warn("%s: key slot %d is lost, because its lock is damaged in every band; "
			"add that key again",
			volume->device->path, slot);
		return 0;
	}
	if (slot != keys->slot)
		bc_warn("%s: the lock of key slot %d is damaged in every band, and may no longer "
			"open; test that key",
			volume->device->path, slot);
	memcpy(lock, copy, BC_LOCK_KEPT);
	if (keys->sealed.slots[slot].kind == BC_KEY_TOKEN)
		bc_volume_place_token_record(volume, slot, &keys->token);
	return 0;
}

int bc_volume_mend_locks(struct bc_volume *volume, uint64_t lost)
{
	int err = 0;

	for (unsigned int position = 0; !err && position < BC_LOCKS; position++)
		if (lost >> position & 1)
			err = mend_lock(volume, position);
	return err;
}

void bc_volume_drop_lost_keys(struct bc_volume *volume)
{
	for (size_t i = 0; volume->keys && i < BC_SLOTS; i++) {
		struct bc_slot *slot = &volume->keys->sealed.slots[i];

		if (memcmp(bc_volume_lock(volume, slot->position), slot->nonce, BC_NONCE_SIZE) != 0)
			*slot = (struct bc_slot){ 0 };
	}
}
