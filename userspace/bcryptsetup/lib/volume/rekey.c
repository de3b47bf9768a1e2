// SPDX-License-Identifier: GPL-2.0-or-later
/* Replacing the master key, which anyone who once had a key may have kept. */
#include <string.h>

#include "lib/crypto/carried_lock.h"
#include "lib/volume/conversion.h"
#include "lib/volume/internal.h"
#include "lib/volume/token_records.h"

struct halves {
	uint64_t found; /* a bit for each slot */
	uint8_t of[BC_SLOTS][BC_KEY_SIZE];
};

static int read_halves(struct bc_volume *volume, struct halves *halves)
{
	struct bc_volume_keys *keys = volume->keys;

	halves->found = 0;
	for (size_t i = 0; i < BC_SLOTS; i++) {
		const struct bc_slot *slot = &keys->sealed.slots[i];
		struct bc_lock_place place = { volume->header.volume_id, slot->position };
		int found = slot->kind ? bc_public_half_read(bc_volume_lock(volume, slot->position),
							     &keys->master, place, halves->of[i]) :
					 0;

		if (found < 0)
			return found;
		halves->found |= (uint64_t)found << i;
	}
	return 0;
}

int bc_volume_find_carriable(struct bc_volume *volume, uint64_t *slots)
{
	struct halves halves;
	int err;

	bc_volume_gather_locks(volume, volume->locks);
	err = read_halves(volume, &halves);
	*slots = halves.found;
	return err;
}

static int carry(struct bc_volume *volume, int number, const struct halves *halves)
{
	struct bc_slot *slot = &volume->keys->sealed.slots[number];
	struct bc_lock_place place = { volume->header.volume_id, slot->position };
	struct bc_master *master = &volume->keys->master;
	uint8_t *lock = bc_volume_lock(volume, slot->position);
	int err = halves->found >> number & 1 ?
			  bc_carried_lock_make(lock, halves->of[number], place, master->key) :
			  bc_fail(-EBADMSG, "its lock is damaged");

	if (err)
		return bc_fail(err,
			       "%s: key slot %d cannot be carried over: %s; name it with {drop}",
			       volume->device->path, number, bc_error_message());
	memcpy(slot->nonce, lock, BC_NONCE_SIZE);
	slot->carried = 1;
	return bc_public_half_store(lock, master, place, halves->of[number]);
}

/* From the bands, which still have the old lock sector. */
static int keep_token_record(struct bc_volume *volume, int number)
{
	struct bc_token_record record;
	int err = bc_volume_token_record(volume, number, &record);

	if (err)
		return bc_fail(err, "%s; name it with {drop}", bc_error_message());
	bc_volume_place_token_record(volume, number, &record);
	return 0;
}

static int renew_locks(struct bc_volume *volume, const struct bc_kept_keys *kept)
{
	struct bc_volume_keys *keys = volume->keys;
	struct halves halves;
	int err = read_halves(volume, &halves);

	if (!err)
		err = bc_random(keys->master.key, sizeof(keys->master.key));
	if (!err)
		err = bc_random(volume->locks, BC_LOCK_FIELD_SIZE);
	for (int i = 0; !err && i < BC_SLOTS; i++) {
		struct bc_slot *slot = &keys->sealed.slots[i];

		if (slot->kind && kept->given >> i & 1)
			err = bc_volume_make_lock(volume, slot, &kept->lock_keys[i]);
		else if (slot->kind && kept->carried >> i & 1)
			err = carry(volume, i, &halves);
		else
			*slot = (struct bc_slot){ 0 };
		if (!err && slot->kind == BC_KEY_TOKEN)
			err = keep_token_record(volume, i);
	}
	memcpy(keys->lock, bc_volume_lock(volume, keys->position), sizeof(keys->lock));
	return err;
}

int bc_volume_rekey(struct bc_volume *volume, const struct bc_kept_keys *kept,
		    struct bc_device *data)
{
	struct bc_signature host = { 0 };
	int err = bc_volume_begin(volume) ?: bc_volume_heal(volume, BC_COMMIT_ALL);
	/* Host notes are made under the master key too. */
	bool noted = !err && bc_volume_noted_host(volume, data, &host);

	if (!err)
		err = renew_locks(volume, kept);
	if (!err && noted)
		err = bc_volume_place_notes(volume, &host, data);
	volume->header.conversion.step = BC_STEP_REKEYED;
	return bc_volume_end(volume, err ?: bc_volume_commit(volume, BC_COMMIT_ALL));
}
