// SPDX-License-Identifier: GPL-2.0-or-later
/* Slots, profiles and locks, as a change edits them in memory. Nothing here writes. */
#include <string.h>

#include "lib/crypto/carried_lock.h"
#include "lib/volume/internal.h"
#include "lib/volume/token_records.h"
#include "lib/volume/volume_key_lock.h"

int bc_volume_make_lock(struct bc_volume *volume, struct bc_slot *slot,
			const struct bc_lock_key *key)
{
	struct bc_lock_place place = { volume->header.volume_id, slot->position };
	uint8_t half[BC_KEY_SIZE], *lock = bc_volume_lock(volume, slot->position);
	struct bc_master *master = &volume->keys->master;
	int err = bc_lock_make(lock, key, place, master->key);

	memcpy(slot->nonce, lock, BC_NONCE_SIZE);
	slot->carried = 0;
	/* An OpenSSL in FIPS mode may lack X25519. The key then works, but cannot be carried over. */
	if (err || bc_public_half_derive(half, key, place.volume_id))
		return err;
	return bc_public_half_store(lock, master, place, half);
}

int bc_volume_place_lock(struct bc_volume *volume, int number, const struct bc_slot *description,
			 const struct bc_lock_key *key)
{
	struct bc_sealed *sealed = &volume->keys->sealed;
	struct bc_slot *slot = &sealed->slots[number];
	unsigned int position = key->start % BC_LOCKS;
	int err;

	/* There are as many positions as slots, so this ends. */
	while (bc_slot_at(sealed, position) >= 0)
		position = (position + 1) % BC_LOCKS;
	*slot = *description;
	slot->position = (uint8_t)position;
	err = bc_volume_renew_sector(volume, position) ?: bc_volume_make_lock(volume, slot, key);
	return err ?: bc_volume_place_second_lock(volume, position);
}

int bc_volume_drop_slot(struct bc_volume *volume, int number)
{
	struct bc_slot *slot = &volume->keys->sealed.slots[number];
	unsigned int position = slot->position;

	*slot = (struct bc_slot){ 0 };
	return bc_volume_renew_sector(volume, position);
}

/* 1 if @credential opens the lock of @slot. */
static int opens(struct bc_volume *volume, struct bc_credential *credential,
		 const struct bc_slot *slot)
{
	int result = 0;

	for (unsigned int candidate = 0; !result && candidate < credential->count; candidate++) {
		const struct bc_lock_key *key;

		/* The master key that comes out is the one we have; it goes to scratch space. */
		result = bc_credential_derive(credential, candidate,
					      &volume->header.profiles[slot->profile], &key);
		if (!result)
			result = bc_volume_open_lock(volume, bc_volume_lock(volume, slot->position),
						     slot->position, key,
						     volume->keys->master.cleartext);
	}
	return result;
}

int bc_volume_find_key(struct bc_volume *volume, struct bc_credential *credential, int *found)
{
	bool skipped = false;

	*found = BC_ANY_SLOT;
	for (int i = 0; volume->keys && *found == BC_ANY_SLOT && i < BC_SLOTS; i++) {
		const struct bc_slot *slot = &volume->keys->sealed.slots[i];
		int result = slot->kind ? opens(volume, credential, slot) : 0;

		if (result < 0 && result != -ENOMEM)
			return result;
		skipped |= result < 0;
		if (result > 0)
			*found = i;
	}
	if (skipped && *found == BC_ANY_SLOT)
		bc_warn("%s: some keys need more memory than there is, and were not compared",
			volume->device->path);
	return 0;
}

static int choose_slot(const struct bc_volume *volume, int *number)
{
	const struct bc_slot *slots = volume->keys->sealed.slots;

	if (*number != BC_ANY_SLOT)
		return slots[*number].kind ?
			       bc_fail(-EEXIST, "%s: key slot %d is in use; choose another",
				       volume->device->path, *number) :
			       0;
	for (*number = 0; *number < BC_SLOTS; ++*number)
		if (!slots[*number].kind)
			return 0;
	return bc_fail(-ENOSPC, "%s: all %d key slots are in use; remove a key first",
		       volume->device->path, BC_SLOTS);
}

static bool profile_in_use(const struct bc_sealed *sealed, unsigned int profile)
{
	for (size_t i = 0; i < BC_SLOTS; i++)
		if (sealed->slots[i].kind && sealed->slots[i].profile == profile)
			return true;
	return false;
}

int bc_new_key_derive(struct bc_new_key *key)
{
	const struct bc_lock_key *lock_key;
	int err = bc_kdf_tune(&key->profile, &key->kdf);

	return err   ?:
		       bc_credential_derive(key->credential, key->credential->to_enrol,
					    &key->profile, &lock_key);
}

static int choose_profile(struct bc_volume *volume, const struct bc_new_key *key, uint8_t *number)
{
	struct bc_profile chosen = key->profile, *profiles = volume->header.profiles;
	int err = chosen.algorithm ? 0 : bc_kdf_choose(&chosen, &key->kdf, profiles);

	if (err)
		return err;
	for (*number = 0; *number < BC_PROFILES; ++*number)
		if (!memcmp(&profiles[*number], &chosen, sizeof(chosen)))
			return 0;
	for (*number = 0; *number < BC_PROFILES; ++*number) {
		if (!profile_in_use(&volume->keys->sealed, *number)) {
			profiles[*number] = chosen;
			return 0;
		}
	}
	return bc_fail(
		-ENOSPC,
		"%s already has %d different KDF costs; give one that {bcs_list_keys()} shows",
		volume->device->path, BC_PROFILES);
}

static bool has_command_key(const struct bc_sealed *sealed, int except)
{
	for (int i = 0; i < BC_SLOTS; i++)
		if (i != except && sealed->slots[i].kind == BC_KEY_COMMAND)
			return true;
	return false;
}

int bc_volume_next_challenge(const struct bc_volume *volume, bool replacing,
			     uint8_t challenge[BC_CHALLENGE_SIZE])
{
	if (!has_command_key(&volume->keys->sealed, replacing ? volume->keys->slot : BC_ANY_SLOT))
		return bc_random(challenge, BC_CHALLENGE_SIZE);
	memcpy(challenge, volume->header.challenge, BC_CHALLENGE_SIZE);
	return 0;
}

static int take_challenge(struct bc_volume *volume, const struct bc_new_key *key)
{
	if (key->description.kind != BC_KEY_COMMAND)
		return 0;
	if (has_command_key(&volume->keys->sealed, BC_ANY_SLOT) &&
	    memcmp(volume->header.challenge, key->challenge, BC_CHALLENGE_SIZE) != 0)
		return bc_fail(-EBUSY, "%s: another command key was added meanwhile; try again",
			       volume->device->path);
	memcpy(volume->header.challenge, key->challenge, BC_CHALLENGE_SIZE);
	return 0;
}

int bc_volume_enrol(struct bc_volume *volume, struct bc_new_key *key)
{
	struct bc_slot *description = &key->description;
	const struct bc_lock_key *lock_key;
	int twin = BC_ANY_SLOT, err = choose_slot(volume, &key->slot);

	/* A token key has a secret that is new. */
	if (!err && !key->token)
		err = bc_volume_find_key(volume, key->credential, &twin);
	if (!err && twin != BC_ANY_SLOT)
		err = bc_fail(-EEXIST,
			      "%s: that secret is already enrolled, in key slot %d; choose another",
			      volume->device->path, twin);
	if (!err)
		err = take_challenge(volume, key);
	if (!err)
		err = choose_profile(volume, key, &description->profile);
	if (!err)
		err = bc_credential_derive(key->credential, key->credential->to_enrol,
					   &volume->header.profiles[description->profile],
					   &lock_key);
	if (!err)
		err = bc_volume_place_lock(volume, key->slot, description, lock_key);
	if (!err && key->token)
		bc_volume_place_token_record(volume, key->slot, key->token);
	return err;
}
