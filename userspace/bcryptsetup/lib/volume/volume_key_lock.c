// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/volume/volume_key_lock.h"

#include <string.h>

#include <openssl/crypto.h>

#include "lib/codec/bytes.h"
#include "lib/volume/internal.h"

int bc_volume_place_second_lock(struct bc_volume *volume, unsigned int position)
{
	struct bc_volume_keys *keys = volume->keys;
	struct bc_secret volume_key = { keys->sealed.volume_key, volume->header.suite.key_size };
	struct bc_lock_place place = { volume->header.volume_id, position };
	struct bc_lock_key *key;
	int err;

	/* A destroyed volume's key, with which anybody could open the lock sector. */
	if (bc_all_zero(volume_key.data, volume_key.size))
		return 0;
	/* Whoever has the old volume key must not get the new master key. */
	if (volume->header.conversion.operation == BC_REENCRYPT)
		return 0;
	key = bc_secret_alloc(sizeof(*key));
	err = key ? bc_second_lock_key(key, volume_key, place.volume_id) : -ENOMEM;
	if (!err)
		err = bc_lock_make(bc_volume_lock(volume, position) + BC_SECOND_LOCK_AT, key, place,
				   keys->master.key);
	bc_secret_free(key);
	return err;
}

static int new_keys(struct bc_volume *volume, unsigned int position)
{
	bc_secret_free(volume->keys);
	volume->keys = bc_secret_alloc(sizeof(*volume->keys));
	if (!volume->keys)
		return -ENOMEM;
	volume->keys->position = position;
	volume->keys->slot = -1;
	return 0;
}

/*
 * 1 once ->keys has the master key of some header. Whose sector it came from does not matter: to
 * remove a key is not to revoke the volume key.
 */
static int find_master_key(struct bc_volume *volume)
{
	struct bc_volume_keys *keys = volume->keys;
	bool opened = false;

	bc_for_each_band(band, volume) {
		for (unsigned int position = 0; position < BC_LOCKS; position++) {
			struct bc_lock_place place = { volume->header.volume_id, position };
			int result = bc_lock_open(bc_band_lock(band, position) + BC_SECOND_LOCK_AT,
						  &keys->lock_key, place, keys->master.key);

			opened |= result > 0;
			if (result > 0)
				result = bc_volume_authenticate(volume);
			if (result > 0 && bc_volume_is_outvoted(volume))
				return bc_fail_as(
					BCS_REMOVED_KEY,
					"%s was re-encrypted, and that is its old volume key; use "
					"a current key, and run {bcs_repair()}",
					volume->device->path);
			if (result)
				return MIN(result, 1);
		}
	}
	if (opened)
		return bc_fail_as(BCS_BAD_MAC,
				  "%s: the header was tampered with, and fails authentication; use "
				  "{bcs_restore(BCS_FORCE)} with a backup",
				  volume->device->path);
	return 0;
}

static int decide(struct bc_volume *volume, struct bc_secret key)
{
	int err = bc_device_lock(volume->device) ?: bc_volume_reload(volume);

	bc_device_unlock(volume->device);
	if (err)
		return err;
	if (key.size != volume->header.suite.key_size ||
	    CRYPTO_memcmp(key.data, volume->keys->sealed.volume_key, key.size))
		return bc_fail_as(BCS_WRONG_SECRET,
				  "%s: that is not its volume key; check the file",
				  volume->device->path);
	return 1;
}

int bc_volume_unlock_by_key(struct bc_volume *volume, struct bc_secret key)
{
	int result = bc_volume_check_keyed(volume) ?: new_keys(volume, BC_BY_VOLUME_KEY);

	if (!result)
		result = bc_second_lock_key(&volume->keys->lock_key, key, volume->header.volume_id);
	if (!result)
		result = find_master_key(volume);
	if (result > 0)
		result = decide(volume, key);
	if (result <= 0) {
		bc_secret_free(volume->keys);
		volume->keys = NULL;
	}
	return result;
}

/* Nothing would tell a forged band from a true one, and under CBC a wrong IV still looks right. */
static int check_one_layout(const struct bc_volume *volume)
{
	const struct bc_header *header = &volume->header;

	bc_for_each_band(band, volume) {
		if (band->ours && band->class == BC_HEADER_UNSUPPORTED)
			return bc_fail_unknown_feature(volume);
		if (bc_band_counts(band) && (bc_header_is_converting(&band->header) ||
					     !bc_headers_encrypt_alike(&band->header, header) ||
					     band->header.data_size != header->data_size ||
					     band->header.volume_size != header->volume_size))
			return bc_fail_as(
				BCS_WRONG_SECRET,
				"%s: this volume key opens no lock, and the bands differ on "
				"how the data is stored; check the file, or use another key",
				volume->device->path);
	}
	return 0;
}

int bc_volume_assume_key(struct bc_volume *volume, struct bc_secret key)
{
	int err = bc_volume_check_keyed(volume);

	if (err)
		return err;
	if (volume->header.state == BC_STATE_DESTROYED)
		return bc_fail_as(BCS_DESTROYED,
				  "%s: this volume was destroyed; only a header backup can open it",
				  volume->device->path);
	if (bc_header_is_converting(&volume->header))
		return bc_fail_as(BCS_WRONG_SECRET,
				  "%s is %s, and this volume key does not unlock it; use a "
				  "passphrase or another key",
				  volume->device->path,
				  bc_operation_words(volume->header.conversion.operation)->state);
	/* The keys of its tags come from the master key. */
	if (volume->header.integrity)
		return bc_fail_as(
			BCS_WRONG_SECRET,
			"%s: the volume key is wrong, or this volume with integrity has no "
			"lock for it; check the file, or use another key",
			volume->device->path);
	err = check_one_layout(volume) ?: new_keys(volume, BC_BY_ASSUMED_VOLUME_KEY);
	if (err)
		return err;
	memcpy(volume->keys->sealed.volume_key, key.data, key.size);
	/* So that their health is judged as it is without a key. */
	bc_for_each_band(band, volume)
		band->authentic = band->ours;
	return bc_random(volume->keys->master.key, sizeof(volume->keys->master.key));
}
