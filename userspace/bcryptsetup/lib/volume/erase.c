// SPDX-License-Identifier: GPL-2.0-or-later
/* Making a volume unreadable for good: "Erase and destroy" in format-spec/writing.md. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "lib/device/claim.h"
#include "lib/volume/internal.h"
#include "lib/volume/token_records.h"

static int write_ending(struct bc_volume *volume, enum bc_state state)
{
	/* Wipe the old bands first: the new header no longer says where they are. */
	struct bc_failure leftovers = bc_failure_save(bc_volume_wipe_old_bands(volume, true));
	int err;

	volume->header.state = state;
	memset(volume->header.wipes, 0, sizeof(volume->header.wipes));
	err = bc_volume_write(volume, BC_COMMIT_REGARDLESS);
	if (!err && leftovers.err)
		return bc_fail(leftovers.err,
			       "%s; an earlier band lies there, and may still hold keys",
			       leftovers.message);
	return err;
}

int bc_volume_erase_held(struct bc_volume *volume)
{
	struct bc_header *header = &volume->header;

	/* Where the first two bands would go, there may be a whole file system. */
	if (bc_first_band(header))
		return bc_volume_wipe_old_bands(volume, false);
	bc_secret_free(volume->keys);
	volume->keys = NULL;
	header->compatible = header->read_only = header->incompatible = 0;
	header->conversion = (struct bc_conversion){ 0 };
	header->flags &= BC_FLAGS_KNOWN;
	memset(header->mac, 0, sizeof(header->mac));
	memset(header->challenge, 0, sizeof(header->challenge));
	memset(header->profiles, 0, sizeof(header->profiles));
	memset(header->seal_nonce, 0, sizeof(header->seal_nonce));
	memset(header->seal_tag, 0, sizeof(header->seal_tag));
	memset(header->sealed, 0, sizeof(header->sealed));
	return bc_random(volume->locks, BC_LOCK_FIELD_SIZE) ?:
							      write_ending(volume, BC_STATE_ERASED);
}

/* With no header to go by, every place where a band would be. */
static int erase_blindly(const struct bc_volume *volume)
{
	int err = 0;

	bc_warn("%s has no intact header to say where its bands are; if it has grown, look for "
		"more with {bcs_scan()}",
		volume->device->path);
	bc_for_each_band(band, volume)
		if (bc_wipe_range(volume->device, (struct bc_range){ band->offset, BC_BAND_SIZE }))
			err = bc_fail(-EIO, "%s; the band at byte %" PRIu64 " may still hold keys",
				      bc_error_message(), band->offset);
	return err;
}

/* A forged swap header must not shield the volume that the other bands describe. */
static void refer_to_keyed(struct bc_volume *volume)
{
	bc_for_each_band(band, volume)
		if (volume->header.kind == BC_KIND_SWAP && bc_band_counts(band))
			bc_volume_refer_to(volume, band);
}

static int survey_for_erasing(struct bc_volume **result, struct bc_device *device, bool force)
{
	struct bc_volume_access access = { .force = force, .repair = true };
	int err = bc_volume_new(result, device, &access) ?: bc_volume_survey(*result);
	struct bc_volume *volume = *result;
	enum bc_header_class class;

	if (err)
		return err;
	class = bc_volume_best_class(volume);
	/* A later format may keep locks where we would not look. */
	if (class != BC_HEADER_DAMAGED && class != BC_HEADER_INVALID)
		err = bc_volume_require_header(volume);
	if (!err && volume->reference) {
		refer_to_keyed(volume);
		if (volume->header.kind == BC_KIND_SWAP)
			return bc_volume_check_keyed(volume);
		if (bc_header_is_converting(&volume->header))
			err = bc_device_claim_conversion(device);
	}
	return err ?: bc_volume_check_no_later_band(volume) ?: bc_volume_check_unreused(volume);
}

int bc_volume_check_erasable(struct bc_device *device, bool force)
{
	struct bc_volume *volume;
	int err = survey_for_erasing(&volume, device, force);
	enum bc_operation operation = err ? BC_NO_CONVERSION : volume->header.conversion.operation;

	if (operation && operation != BC_REENCRYPT)
		bc_warn("%s is %s, so some of its data stays readable without our keys",
			device->path, bc_operation_words(operation)->state);
	bc_volume_free(volume);
	return err;
}

int bc_volume_erase(struct bc_device *device, bool force)
{
	struct bc_volume *volume = NULL;
	int err = bc_device_lock(device) ?: survey_for_erasing(&volume, device, force);

	if (!err)
		err = volume->reference ? bc_volume_erase_held(volume) : erase_blindly(volume);
	bc_device_unlock(device);
	bc_volume_free(volume);
	return err;
}

static int destroy(struct bc_volume *volume)
{
	struct bc_volume_keys *keys = volume->keys;
	struct bc_slot own = keys->sealed.slots[keys->slot];
	int err = bc_random(keys->master.key, sizeof(keys->master.key));

	if (!err)
		err = bc_random(volume->locks, BC_LOCK_FIELD_SIZE);
	memset(own.label, 0, sizeof(own.label));
	explicit_bzero(&keys->sealed, sizeof(keys->sealed));
	if (!err)
		err = bc_volume_place_lock(volume, 0, &own, &keys->lock_key);
	if (!err && own.kind == BC_KEY_TOKEN)
		bc_volume_place_token_record(volume, 0, &keys->token);
	return err ?: write_ending(volume, BC_STATE_DESTROYED);
}

int bc_volume_destroy(struct bc_volume *volume)
{
	return bc_volume_end(volume, bc_volume_take(volume) ?: destroy(volume));
}
