// SPDX-License-Identifier: GPL-2.0-or-later
/* Adding, replacing and removing keys. */
#include <string.h>

#include "lib/volume/internal.h"

int bc_volume_add_key(struct bc_volume *volume, struct bc_new_key *key)
{
	int err = bc_volume_begin(volume) ?: bc_volume_enrol(volume, key);

	return bc_volume_end(volume, err ?: bc_volume_commit(volume, BC_COMMIT_ANY));
}

int bc_volume_change_key(struct bc_volume *volume, struct bc_new_key *key)
{
	int err = bc_volume_begin(volume);

	if (!err) {
		key->slot = volume->keys->slot;
		err = bc_volume_drop_slot(volume, key->slot) ?: bc_volume_enrol(volume, key);
	}
	return bc_volume_end(volume, err ?: bc_volume_commit(volume, BC_COMMIT_ALL));
}

static int remove_key(struct bc_volume *volume, int slot, const uint8_t *nonce, bool even_last)
{
	const struct bc_sealed *sealed = &volume->keys->sealed;

	if (!sealed->slots[slot].kind ||
	    memcmp(sealed->slots[slot].nonce, nonce, BC_NONCE_SIZE) != 0)
		return bc_fail(-EBUSY, "%s: key slot %d has just changed; see list-keys",
			       volume->device->path, slot);
	if (bc_slots_used(sealed) > 1)
		return bc_volume_drop_slot(volume, slot) ?: bc_volume_commit(volume, BC_COMMIT_ALL);
	if (!even_last)
		return bc_fail(-EBUSY, "%s: key slot %d has just become the last; see list-keys",
			       volume->device->path, slot);
	return bc_volume_erase_held(volume);
}

int bc_volume_remove_key(struct bc_volume *volume, int slot, bool even_last)
{
	/* The key that the user meant, and not whatever is in its slot once we hold the lock. */
	struct bc_slot meant = volume->keys->sealed.slots[slot];

	return bc_volume_end(volume, bc_volume_begin(volume) ?:
					     remove_key(volume, slot, meant.nonce, even_last));
}
