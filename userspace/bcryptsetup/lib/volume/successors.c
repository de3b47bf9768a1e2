// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A re-encryption replaces the master key. A band from before it is still authentic under the old
 * one, but its volume key would ruin the data: see "superseded" in format-spec/reading.md.
 */
#include <string.h>

#include "lib/crypto/carried_lock.h"
#include "lib/volume/internal.h"

int bc_volume_open_lock(const struct bc_volume *volume, const uint8_t *sector,
			unsigned int position, const struct bc_lock_key *key, uint8_t *master_key)
{
	struct bc_lock_place place = { volume->header.volume_id, position };
	int result = bc_lock_open(sector, key, place, master_key);

	bc_for_each_band(band, volume)
		if (!result && bc_band_counts(band) &&
		    band->header.compatible & BC_COMPATIBLE_CARRIED)
			return bc_carried_lock_open(sector, key, place, master_key);
	return result;
}

bool bc_headers_share_a_lock(const struct bc_header *one, const struct bc_header *other)
{
	for (size_t i = 0; i < BC_LOCKS; i++)
		if (!memcmp(one->lock_digests[i], other->lock_digests[i], BC_DIGEST_SIZE))
			return true;
	return false;
}

static const struct bc_header *newest_authentic(const struct bc_volume *volume)
{
	const struct bc_header *newest = NULL;

	bc_for_each_band(band, volume)
		if (band->authentic && (!newest || band->header.sequence > newest->sequence))
			newest = &band->header;
	return newest;
}

static bool succeeds(const struct bc_band *band, const struct bc_header *newest)
{
	return newest && bc_band_has_keys(band) && band->header.state == BC_STATE_LIVE &&
	       band->header.sequence > newest->sequence;
}

bool bc_volume_is_outvoted(const struct bc_volume *volume)
{
	const struct bc_header *newest = newest_authentic(volume);
	unsigned int authentic = 0, later = 0;

	bc_for_each_band(band, volume) {
		if (band->offset == BC_NOWHERE)
			continue;
		authentic += band->authentic;
		later += succeeds(band, newest) && band->whole &&
			 !bc_headers_share_a_lock(&band->header, newest);
	}
	return later && later >= authentic && !volume->access.force;
}

static int unlocks_successor(const struct bc_volume *volume, const struct bc_band *successor,
			     const struct bc_lock_key *key, struct bc_master *master)
{
	int result = 0;

	bc_for_each_band(band, volume) {
		for (unsigned int position = 0; !result && position < BC_LOCKS; position++) {
			result = bc_volume_open_lock(volume, bc_band_lock(band, position), position,
						     key, master->key);
			if (result > 0)
				result = bc_master_verify(master, &successor->header,
							  successor->bytes);
		}
	}
	return result;
}

int bc_volume_is_superseded(const struct bc_volume *volume, const struct bc_lock_key *key)
{
	const struct bc_header *newest = newest_authentic(volume);
	int result = bc_volume_is_outvoted(volume);

	bc_for_each_band(band, volume) {
		struct bc_master *master;

		if (result || !succeeds(band, newest))
			continue;
		master = bc_secret_alloc(sizeof(*master));
		result = master ? unlocks_successor(volume, band, key, master) : -ENOMEM;
		bc_secret_free(master);
	}
	return result;
}

static int check_backup(const struct bc_volume *backup, const struct bc_volume *found)
{
	const struct bc_header *now = &found->header;
	int authentic;

	if (!found->reference || memcmp(now->volume_id, backup->header.volume_id, BC_ID_SIZE) != 0)
		return 0;
	bc_for_each_band(band, found)
		if (bc_band_counts(band) && bc_header_is_converting(&band->header))
			return bc_fail_as(
				BCS_CONVERTING,
				"%s is %s, which the backup %s knows nothing of; leave the "
				"backup out, since even with {BCS_FORCE} it may read garbage",
				found->device->path,
				bc_operation_words(band->header.conversion.operation)->state,
				backup->device->path);
	if (!succeeds(found->reference, &backup->header) ||
	    bc_headers_share_a_lock(now, &backup->header))
		return 0;
	authentic = bc_master_verify(&backup->keys->master, now, found->reference->bytes);
	if (authentic)
		return MIN(authentic, 0);
	return bc_fail(
		-EEXIST,
		"%s was re-encrypted after %s was made, so that backup no longer fits its data; "
		"delete it, since even with {BCS_FORCE} it gives only garbage",
		found->device->path, backup->device->path);
}

int bc_volume_check_backup_current(const struct bc_volume *volume, struct bc_device *data)
{
	struct bc_volume *found;
	int err;

	if (!volume->header.backup || !volume->keys)
		return 0;
	err = bc_volume_new(&found, data, NULL) ?: bc_volume_survey(found);
	if (!err)
		err = check_backup(volume, found);
	bc_volume_free(found);
	return err;
}
