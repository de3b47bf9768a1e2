// SPDX-License-Identifier: GPL-2.0-or-later
/* Adding, replacing and removing keys. */
#include <string.h>

#include "lib/volume/internal.h"
#include "lib/volume/volume_key_lock.h"

/* In the place of bc_volume_begin(), where the old master key cannot be had. */
static int begin_afresh(struct bc_volume *volume)
{
	struct bc_volume_keys *keys = volume->keys;
	uint8_t seen[BC_HEADER_SIZE];
	int err;

	memcpy(seen, volume->reference->bytes, sizeof(seen));
	/* As a reader with no key, since ours would find no header authentic. */
	volume->keys = NULL;
	err = bc_device_lock(volume->device) ?: bc_volume_reload(volume);
	if (!err && !bc_header_same(seen, volume->reference->bytes))
		err = bc_fail(-EBUSY, "%s was changed meanwhile; look at it again",
			      volume->device->path);
	if (!err)
		err = bc_volume_check_changeable(volume);
	volume->keys = keys;
	keys->position = BC_BY_VOLUME_KEY;
	return err ?: bc_random(volume->locks, BC_LOCK_FIELD_SIZE);
}

int bc_volume_check_label(const struct bc_volume *volume, struct bc_new_key *key)
{
	const char *label = key->description.label;
	int slot = key->unique_label ? bc_slot_labelled(&volume->keys->sealed, label, 0) : -1;

	if (slot < 0)
		return 0;
	key->slot = slot;
	return bc_fail_as(BCS_LABEL_TAKEN, "%s: the key in slot %d has the label \"%s\" already",
			  volume->device->path, slot, label);
}

int bc_volume_add_key(struct bc_volume *volume, struct bc_new_key *key)
{
	bool afresh = bc_volume_key_is_assumed(volume);
	int err = afresh ? begin_afresh(volume) : bc_volume_begin(volume);

	if (!err)
		err = bc_volume_check_label(volume, key) ?: bc_volume_enrol(volume, key);
	if (!err && key->deliver)
		err = key->deliver(key->context);
	if (!err)
		err = bc_volume_commit(volume, afresh ? BC_COMMIT_ALL : BC_COMMIT_ANY);
	return bc_volume_end(volume, err);
}

static int replace_key(struct bc_volume *volume, struct bc_new_key *key)
{
	int err = bc_volume_drop_slot(volume, key->slot) ?: bc_volume_enrol(volume, key);

	return err ?: bc_volume_commit(volume, BC_COMMIT_ALL);
}

int bc_volume_change_key(struct bc_volume *volume, struct bc_new_key *key)
{
	int err = bc_volume_begin(volume);

	if (!err)
		key->slot = volume->keys->slot;
	return bc_volume_end(volume, err ?: replace_key(volume, key));
}

/* The key that the user meant, and not whatever is in its slot once we hold the lock. */
static int begin_on_slot(struct bc_volume *volume, int slot)
{
	const struct bc_slot *now = &volume->keys->sealed.slots[slot], meant = *now;
	int err = bc_volume_begin(volume);

	if (!err && (!now->kind || memcmp(now->nonce, meant.nonce, BC_NONCE_SIZE) != 0))
		return bc_fail(-EBUSY, "%s: key slot %d has just changed; see {bcs_list_keys()}",
			       volume->device->path, slot);
	return err;
}

int bc_volume_replace_key(struct bc_volume *volume, struct bc_new_key *key)
{
	return bc_volume_end(volume, begin_on_slot(volume, key->slot) ?: replace_key(volume, key));
}

static int remove_key(struct bc_volume *volume, int slot, enum bc_keys_left agreed)
{
	enum bc_keys_left left = bc_slots_left(&volume->keys->sealed, (uint64_t)1 << slot);

	if (left > agreed)
		return bc_fail(-EBUSY,
			       "%s: key slot %d has just become the last%s; see {bcs_list_keys()}",
			       volume->device->path, slot,
			       left == BC_LEFT_NOTHING ? "" : " that needs no token");
	if (left == BC_LEFT_NOTHING)
		return bc_volume_erase_held(volume);
	return bc_volume_drop_slot(volume, slot) ?: bc_volume_commit(volume, BC_COMMIT_ALL);
}

int bc_volume_remove_key(struct bc_volume *volume, int slot, enum bc_keys_left agreed)
{
	return bc_volume_end(volume,
			     begin_on_slot(volume, slot) ?: remove_key(volume, slot, agreed));
}
