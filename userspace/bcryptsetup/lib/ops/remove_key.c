// SPDX-License-Identifier: GPL-2.0-or-later
/* Listing keys, and removing one or all of them. */
#include <string.h>

#include "lib/device/claim.h"
#include "lib/ops/load.h"

static int list_keys(const struct bc_request *request, char **json)
{
	json_object *rows = json_object_new_array();
	struct bc_volume *volume;
	int err = bc_load_volume(request, &volume, BC_DEVICE_READ) ?:
			  bc_bcrypt_unlock(request, volume);

	if (!err)
		bc_describe_keys(rows, volume);
	return bc_unload_volume(volume, bc_report_give(rows, json, err));
}

enum bcs_status bcs_list_keys(struct bcs_volume *volume, struct bcs_key *key, unsigned int flags,
			      char **json)
{
	BC_GIVE(json, NULL);
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE, list_keys(request, json));
}

static int remove_slot(struct bc_volume *volume, int slot)
{
	const struct bc_sealed *sealed = &volume->keys->sealed;
	enum bc_keys_left left = bc_slots_left(sealed, (uint64_t)1 << slot);
	int err = 0;

	if (!sealed->slots[slot].kind)
		return bc_fail(-ESRCH, "%s: key slot %d is not in use; see {bcs_list_keys()}",
			       volume->device->path, slot);
	if (left == BC_LEFT_NOTHING)
		err = bc_confirm(
			BCS_HAZARD_ERASE_KEYS, true,
			"this is the last key of %s, and without it the data is lost for ever",
			volume->device->path);
	else
		err = bc_confirm_only_tokens(volume, (uint64_t)1 << slot);
	return err ?: bc_volume_remove_key(volume, slot, left);
}

static int remove_own_key(const struct bc_request *request, struct bc_volume *volume, int *slot)
{
	struct bc_unlocking how = bc_bcrypt_unlocking(request, volume);
	int twin, err;

	how.prompt = "Passphrase to remove";
	how.keep_credential = how.key_matters = true;
	err = bc_keys_unlock(&how);
	if (!err) {
		BC_GIVE(slot, volume->keys->slot);
		err = remove_slot(volume, volume->keys->slot) ?:
			      bc_volume_find_key(volume, how.credential, &twin);
	}
	if (!err && twin != BC_ANY_SLOT)
		bc_warn("%s: that secret still opens key slot %d, in another spelling; run "
			"{bcs_remove_key()} again",
			volume->device->path, twin);
	bc_secret_free(how.credential);
	return err;
}

static int remove_key(const struct bc_request *request, int *slot)
{
	struct bc_volume *volume = NULL;
	int err = bc_check_key_has_slot(request->key) ?:
			  bc_load_volume(request, &volume, BC_DEVICE_WRITE);

	return bc_unload_volume(volume, err ?: remove_own_key(request, volume, slot));
}

enum bcs_status bcs_remove_key(struct bcs_volume *volume, struct bcs_key *key, unsigned int flags,
			       int *slot)
{
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE, remove_key(request, slot));
}

static int find_label(const struct bc_volume *volume, const char *label, int *slot)
{
	const struct bc_sealed *sealed = &volume->keys->sealed;
	int other;

	*slot = bc_slot_labelled(sealed, label, 0);
	if (*slot < 0)
		return bc_fail(-ESRCH, "%s has no key with the label \"%s\"; see {bcs_list_keys()}",
			       volume->device->path, label);
	other = bc_slot_labelled(sealed, label, *slot + 1);
	if (other >= 0)
		return bc_fail(-EINVAL,
			       "%s: key slots %d and %d both have the label \"%s\"; remove one by "
			       "its number",
			       volume->device->path, *slot, other, label);
	return 0;
}

/* The key with @label, or if that is NULL, the one in @slot. */
static int kill_key(const struct bc_request *request, const char *label, int slot, int *removed)
{
	struct bc_unlocking how;
	struct bc_volume *volume;
	int err;

	if (slot < 0 || slot >= BC_SLOTS)
		return bc_fail(-EINVAL, "%d is not a key slot; they go from 0 to %d", slot,
			       BC_SLOTS - 1);
	err = bc_load_volume(request, &volume, BC_DEVICE_WRITE);
	how = bc_bcrypt_unlocking(request, volume);
	how.prompt = "Any passphrase";
	if (!err)
		err = bc_keys_unlock(&how) ?: label ? find_label(volume, label, &slot) : 0;
	if (!err)
		err = remove_slot(volume, slot);
	if (!err)
		BC_GIVE(removed, slot);
	return bc_unload_volume(volume, err);
}

enum bcs_status bcs_kill_slot(struct bcs_volume *volume, struct bcs_key *key, int slot,
			      unsigned int flags)
{
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE, kill_key(request, NULL, slot, NULL));
}

enum bcs_status bcs_kill_label(struct bcs_volume *volume, struct bcs_key *key,
			       const char *key_label, unsigned int flags, int *slot)
{
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE,
			      bc_params_require(key_label, "key's label") ?:
				      kill_key(request, key_label, 0, slot));
}

static int confirm_erase(const struct bc_device *device)
{
	return bc_confirm(BCS_HAZARD_ERASE_KEYS, true,
			  "this removes every key of %s, and without a header backup the data is "
			  "lost for ever",
			  device->path);
}

static void warn_if_adopted(const struct bc_volume *volume)
{
	if (volume->header.flags & BC_FLAG_ADOPTED)
		bc_warn("%s was adopted, so the other system's header or passphrase still unlocks "
			"the data",
			volume->device->path);
}

static int erase(const struct bc_request *request)
{
	struct bc_volume *erased = NULL;
	struct bc_device *device;
	int err = bc_load_bands(request, &device, BC_DEVICE_WRITE);

	if (!err)
		err = bc_volume_check_erasable(device, bc_forced(request));
	if (!err)
		err = bc_device_claim(device) ?: confirm_erase(device);
	if (!err)
		err = bc_volume_erase(device, bc_forced(request));
	if (!err && !bc_volume_read(&erased, device, NULL))
		warn_if_adopted(erased);
	bc_volume_free(erased);
	bc_device_close(device);
	return err;
}

enum bcs_status bcs_erase(struct bcs_volume *volume, unsigned int flags)
{
	return BC_VOLUME_CALL(volume, NULL, flags, BCS_FORCE, erase(request));
}

static int destroy(const struct bc_request *request)
{
	struct bc_unlocking how;
	struct bc_volume *volume;
	int err = bc_check_key_has_slot(request->key) ?:
			  bc_load_volume(request, &volume, BC_DEVICE_WRITE);

	if (err)
		return err;
	volume->access.ending = true;
	how = bc_bcrypt_unlocking(request, volume);
	how.no_warning = true;
	err = bc_volume_check_keyed(volume) ?: bc_device_claim(volume->device);
	if (!err)
		err = bc_keys_unlock(&how);
	if (!err)
		err = confirm_erase(volume->device);
	if (!err)
		err = bc_volume_destroy(volume);
	if (!err)
		warn_if_adopted(volume);
	return bc_unload_volume(volume, err);
}

enum bcs_status bcs_destroy(struct bcs_volume *volume, struct bcs_key *key, unsigned int flags)
{
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE, destroy(request));
}
