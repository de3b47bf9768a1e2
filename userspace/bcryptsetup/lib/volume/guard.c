// SPDX-License-Identifier: GPL-2.0-or-later
/* When a volume that reads well must still not be written. */
#include <string.h>

#include "lib/device/claim.h"
#include "lib/device/signature.h"
#include "lib/volume/internal.h"

/* A failed read is the damage that we already know of, and no sign of another owner. */
static bool find_signature(struct bc_device *device, struct bc_signature *signature)
{
	return !bc_signature_find(device, signature) && signature->type[0];
}

int bc_volume_check_unreused(const struct bc_volume *volume)
{
	struct bc_signature signature;

	if ((volume->reference && !bc_volume_count_bands(volume, BC_BAND_DAMAGED)) ||
	    !find_signature(volume->device, &signature))
		return 0;
	/* Even with leave, whatever is there now may be mounted. */
	if (volume->access.force)
		return bc_device_claim(volume->device);
	return bc_fail(-EEXIST,
		       "%s has a damaged band and a signature of %s, so it may have been reused; "
		       "read it with --readonly or export, or give --force to write to it",
		       volume->device->path, signature.type);
}

static int check_window(const struct bc_volume *volume)
{
	if (volume->access.window.offset)
		return bc_fail(-EROFS,
			       "%s: a lost partition can only be read; use --readonly or export",
			       volume->device->path);
	return 0;
}

int bc_volume_check_changeable(const struct bc_volume *volume)
{
	const char *path = volume->device->path;

	/* Before unlocking, the reference may be a forgery, which must not block a repair. */
	if (bc_header_is_relaxed(&volume->header) &&
	    (volume->keys || bc_volume_count_bands(volume, BC_BAND_GOOD) == BC_BANDS))
		return bc_fail_as(
			BC_UNSUPPORTED_FEATURE,
			"%s uses a feature that this release does not know, so its header "
			"must not be changed; upgrade bcryptsetup",
			path);
	bc_for_each_band(band, volume)
		if (band->class == BC_HEADER_NEWER && !volume->access.force &&
		    bc_is_band_offset(&volume->header, band->offset))
			return bc_fail_as(
				BC_UNSUPPORTED_VERSION,
				"%s has a band of format version %u; upgrade bcryptsetup, "
				"or give --force to overwrite it",
				path, band->header.version);
	return check_window(volume) ?: bc_volume_check_unreused(volume);
}

static bool has_band_in_data(const struct bc_header *found, const struct bc_header *header)
{
	for (unsigned int i = 0; i < BC_BANDS; i++) {
		uint64_t offset = bc_band_offset(found, i);

		if (offset < bc_data_end(header) && offset + BC_BAND_SIZE > header->data_offset)
			return true;
	}
	return false;
}

/* Why writing through a header from elsewhere could harm what @found describes, or NULL. */
static const char *mismatch(const struct bc_volume *volume, const struct bc_volume *found)
{
	const struct bc_header *header = &volume->header;
	struct bc_signature signature;

	if (header->backup && !found->reference &&
	    bc_volume_best_class(found) >= BC_HEADER_UNSUPPORTED)
		return "holds a volume made by a later release";
	if (!found->reference)
		return header->backup && find_signature(found->device, &signature) ?
			       "has no band of this volume, but another format's signature" :
			       NULL;
	if (header->backup && memcmp(found->header.volume_id, header->volume_id, BC_ID_SIZE) != 0)
		return "holds another volume";
	bc_for_each_band(band, found)
		if (band->class == BC_HEADER_VALID && has_band_in_data(&band->header, header))
			return "has a band where this header puts data";
	return header->backup && bc_volume_check_unreused(found) ? "may have been reused" : NULL;
}

static int check_pairing(const struct bc_volume *volume, struct bc_device *data)
{
	struct bc_volume *found;
	int err = bc_volume_new(&found, data, NULL) ?: bc_volume_survey(found);
	const char *why = err ? NULL : mismatch(volume, found);

	bc_volume_free(found);
	if (why)
		return bc_fail(
			-EEXIST,
			"%s %s, so %s may not be its header; use --readonly, or give --force "
			"to write to it",
			data->path, why, volume->device->path);
	return err;
}

int bc_volume_check_data_writable(const struct bc_volume *volume, struct bc_device *data)
{
	int err = check_window(volume);

	if (!err && volume->header.read_only)
		return bc_fail_as(
			BC_UNSUPPORTED_FEATURE,
			"%s uses a feature that this release can only read; use --readonly, "
			"or upgrade bcryptsetup",
			volume->device->path);
	if (err || volume->access.force)
		return err;
	return bc_device_same(volume->device, data) ? bc_volume_check_unreused(volume) :
						      check_pairing(volume, data);
}
