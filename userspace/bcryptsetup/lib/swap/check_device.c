// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/swap/check_device.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static int check_blank(struct bc_device *device)
{
	uint8_t *bytes = bc_device_buffer(BC_BAND_PAIR);
	uint64_t ends[] = { 0, device->size - BC_BAND_PAIR };
	int err = bytes ? 0 : -ENOMEM;
	struct bc_identity identity;

	for (size_t i = 0; !err && i < ARRAY_SIZE(ends); i++) {
		err = bc_device_read(device, bytes, BC_BAND_PAIR, ends[i]);
		if (!err && (bytes[0] || memcmp(bytes, bytes + 1, BC_BAND_PAIR - 1) != 0))
			err = bc_fail(-EEXIST,
				      "%s is not blank and may hold data; give {BCS_FORCE} to "
				      "overwrite it",
				      device->path);
	}
	free(bytes);
	if (!err)
		err = bc_volume_identify_thoroughly(device, &identity);
	if (!err && identity.class != BC_HEADER_ABSENT)
		return bc_fail(
			-EEXIST,
			"%s is blank only at its ends, and may hold a volume; give {BCS_FORCE} "
			"to overwrite it",
			device->path);
	return err;
}

/*
 * Some formats leave no signature, and swap is set up at boot with nobody watching. So only four
 * good bands show that the device is still ours. When a person asks, the first band is enough,
 * since nearly every format overwrites it.
 */
static int examine_our_header(struct bc_swap_survey *survey, struct bc_device *device)
{
	struct bc_layout layout = { 0 };
	struct bc_volume *volume = NULL;
	int err = bc_volume_read(&volume, device, &(struct bc_volume_access){ 0 });

	if (!err)
		err = bc_volume_layout(volume, device, &layout);
	if (!err)
		err = bc_volume_check_data_writable(volume, device);
	survey->mendable = !err && survey->identity.first_band_valid;
	survey->ours = !err && bc_volume_count_bands(volume, BC_BAND_GOOD) == BC_BANDS;
	survey->data = (struct bc_range){ layout.offset, layout.size };
	bc_layout_clear(&layout);
	bc_volume_free(volume);
	return err == -ENOMEM ? err : 0;
}

static bool has_keys(const struct bc_swap_survey *survey)
{
	const struct bc_identity *identity = &survey->identity;

	if (!strcmp(survey->signature.type, "crypto_LUKS") ||
	    !strcmp(survey->signature.type, "BitLocker"))
		return true;
	if (identity->class != BC_HEADER_VALID)
		return identity->class != BC_HEADER_ABSENT;
	return identity->kind != BC_KIND_SWAP && identity->state == BC_STATE_LIVE;
}

int bc_swap_survey(struct bc_swap_survey *survey, struct bc_device *device,
		   enum bc_swap_consent consent)
{
	const char *type = survey->signature.type;
	int err;

	*survey = (struct bc_swap_survey){ 0 };
	if (device->size < BC_VOLUME_SIZE_MIN)
		return bc_fail(-ENODEV, "%s is too small for swap, which needs 5 MiB",
			       device->path);
	err = bc_volume_identify(device, &survey->identity);
	if (!err && survey->identity.class == BC_HEADER_VALID &&
	    survey->identity.kind == BC_KIND_SWAP)
		err = examine_our_header(survey, device);
	if (err || survey->ours)
		return err;
	err = bc_signature_find(device, &survey->signature);
	if (err)
		return err;

	if (has_keys(survey))
		return bc_fail(-EEXIST,
			       "%s is a volume with keys; to swap to it, use {bcs_open()} and run "
			       "mkswap",
			       device->path);
	if (consent == BC_SWAP_OURS)
		return bc_fail(-EEXIST,
			       "%s has no intact swap header of ours%s; run {bcs_swap()} "
			       "on it by hand once",
			       device->path,
			       survey->identity.class == BC_HEADER_VALID ? " in all four bands" :
									   "");
	if (consent == BC_SWAP_ANY || !strcmp(type, "swap") || (survey->mendable && !type[0]))
		return 0;
	if (type[0])
		return bc_fail(-EEXIST, "%s holds %s%s; give {BCS_FORCE} to overwrite it",
			       device->path,
			       strcmp(type, "swsuspend") ? type : "a hibernation image",
			       survey->signature.partition_table ? " partitions" : "");
	return check_blank(device);
}
