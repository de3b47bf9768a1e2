// SPDX-License-Identifier: GPL-2.0-or-later
/* Reasons not to write to a volume, even though it can be read. */
#include "lib/device/claim.h"
#include "lib/volume/internal.h"

int bc_volume_check_unreused(const struct bc_volume *volume)
{
	struct bc_signature signature;
	int err;

	if (volume->reference && !bc_volume_count_bands(volume, BC_BAND_DAMAGED))
		return 0;
	err = bc_signature_find(volume->device, &signature);
	/* A bad sector in a band is damage that we know of, and no sign of another owner. */
	if (err ? err == -EIO && volume->read_failed : !signature.type[0])
		return 0;
	/* Even with BCS_FORCE, refuse a device that is mounted. */
	if (volume->access.force)
		return bc_device_claim(volume->device);
	if (err)
		return bc_fail(-EEXIST,
			       "%s; it has a damaged band and may have been reused, so writing to "
			       "it needs {BCS_FORCE}",
			       bc_error_message());
	return bc_fail(-EEXIST,
		       "%s has a damaged band and a signature of %s, so it may have been "
		       "reused; " BC_HOW_TO_READ ", or give {BCS_FORCE} to write to it",
		       volume->device->path, signature.type);
}

/* Authentic or not: the later release may have changed the master key, and left a stale band. */
const struct bc_band *bc_volume_later_band(const struct bc_volume *volume)
{
	bc_for_each_band(band, volume) {
		bool later = band->class == BC_HEADER_NEWER ||
			     band->class == BC_HEADER_UNSUPPORTED ||
			     (band->class == BC_HEADER_VALID && band->header.read_only);

		if (later && (!volume->reference || band->ours ||
			      bc_is_band_offset(&volume->header, band->offset)))
			return band;
	}
	return NULL;
}

int bc_volume_check_no_later_band(const struct bc_volume *volume)
{
	const struct bc_band *band = bc_volume_later_band(volume);

	if (!band || volume->access.force)
		return 0;
	if (band->class == BC_HEADER_NEWER)
		return bc_fail_as(BCS_UNSUPPORTED_VERSION,
				  "%s has a band of format version %u; upgrade bcryptsetup, or "
				  "give {BCS_FORCE} to write all the same",
				  volume->device->path, band->header.version);
	return bc_fail_as(BCS_UNSUPPORTED_FEATURE,
			  "%s has a band with a feature that this release does not know; upgrade "
			  "bcryptsetup, or give {BCS_FORCE} to write all the same",
			  volume->device->path);
}

static int check_window(const struct bc_volume *volume)
{
	if (volume->access.window.offset)
		return bc_fail(-EROFS,
			       "%s: a lost partition can only be read; use {bcs_export()} or "
			       "{bcs_open(BCS_READ_ONLY)}",
			       volume->device->path);
	return 0;
}

int bc_volume_check_unconverted(const struct bc_volume *volume)
{
	const struct bc_operation_words *words =
		bc_operation_words(volume->header.conversion.operation);

	if (!bc_header_is_converting(&volume->header))
		return 0;
	return bc_fail_as(BCS_CONVERTING, "%s is %s; finish that first, with %s",
			  volume->device->path, words->state, bc_words_of(words->call));
}

int bc_volume_check_changeable(const struct bc_volume *volume)
{
	/* Before unlocking, the reference may be a forgery, which must not block a repair. */
	bool certain = volume->keys || !bc_volume_count_bad_bands(volume);
	int err;

	if (certain && bc_header_is_relaxed(&volume->header))
		return bc_fail_as(
			BCS_UNSUPPORTED_FEATURE,
			"%s uses a feature that this release does not know, so its header "
			"must not be changed; upgrade bcryptsetup",
			volume->device->path);
	err = bc_volume_check_no_later_band(volume) ?: check_window(volume);
	if (!err && certain && bc_header_is_converting(&volume->header) &&
	    !volume->access.converting)
		err = volume->access.repair ? bc_device_claim_conversion(volume->device) :
					      bc_volume_check_unconverted(volume);
	/* With only tail bands, a signature may be in order, and the conversion judges that. */
	if (err || (volume->access.converting && bc_first_band(&volume->header)))
		return err;
	return bc_volume_check_unreused(volume);
}

int bc_volume_check_writable(const struct bc_volume *volume)
{
	int err = check_window(volume);

	if (!err && volume->header.read_only)
		return bc_fail_as(
			BCS_UNSUPPORTED_FEATURE,
			"%s uses a feature that this release can only read; " BC_HOW_TO_READ
			", or upgrade bcryptsetup",
			volume->device->path);
	return err ?: bc_volume_check_no_later_band(volume);
}

int bc_volume_check_data_writable(const struct bc_volume *volume, struct bc_device *data)
{
	int err = bc_volume_check_writable(volume);

	if (err || volume->access.force)
		return err;
	if (bc_device_same(volume->device, data))
		return bc_volume_check_unreused(volume);
	return bc_volume_check_pairing(volume, data, volume->header.data_size);
}
