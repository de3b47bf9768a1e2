// SPDX-License-Identifier: GPL-2.0-or-later
/* Overwriting with random bytes: old bands, and space that should look used. */
#include <stdlib.h>

#include "lib/volume/create.h"
#include "base/host.h"
#include "lib/volume/internal.h"

int bc_fill_random(struct bc_device *device, struct bc_range range, const char *step)
{
	uint8_t *buffer = bc_device_buffer(BC_MIB);
	int err = buffer ? 0 : -ENOMEM;

	for (uint64_t done = 0; !err && done < range.length;) {
		size_t size = MIN(BC_MIB, range.length - done);

		err = bc_random(buffer, size) ?:
			      bc_device_write(device, buffer, size, range.offset + done);
		done += size;
		if (!err && step)
			err = bc_progress(step, done, range.length);
	}
	free(buffer);
	return err ?: bc_device_flush(device);
}

int bc_wipe_range(struct bc_device *device, struct bc_range range)
{
	if (range.offset >= device->size || !range.length)
		return 0;
	range.length = MIN(range.length, device->size - range.offset);
	return bc_fill_random(device, range, NULL);
}

static bool is_current(const struct bc_volume *volume, uint64_t offset)
{
	return volume->reference && bc_is_band_offset(&volume->header, offset) &&
	       offset >= bc_band_offset(&volume->header, bc_first_band(&volume->header));
}

#define OLD_BANDS_MAX (BC_EXAMINED_MAX + BC_BANDS + BC_WIPES)

static size_t list_old_bands(const struct bc_volume *volume, bool with_current,
			     struct bc_range ranges[OLD_BANDS_MAX])
{
	size_t count = 0;

	bc_for_each_band(band, volume)
		if (band->class != BC_HEADER_ABSENT && band->offset != BC_NOWHERE &&
		    !is_current(volume, band->offset))
			ranges[count++] = (struct bc_range){ band->offset, BC_BAND_SIZE };
	if (!volume->reference)
		return count;
	for (unsigned int i = bc_first_band(&volume->header); with_current && i < BC_BANDS; i++)
		ranges[count++] =
			(struct bc_range){ bc_band_offset(&volume->header, i), BC_BAND_SIZE };
	for (size_t i = 0; !volume->header.backup && i < BC_WIPES; i++)
		ranges[count++] = volume->header.wipes[i];
	return count;
}

int bc_volume_wipe_old_bands(const struct bc_volume *volume, bool keep_current)
{
	struct bc_range ranges[OLD_BANDS_MAX];
	int err = 0;

	/* One that fails is no reason to leave the others. */
	for (size_t i = list_old_bands(volume, !keep_current, ranges); i--;)
		err = bc_wipe_range(volume->device, ranges[i]) ?: err;
	return err;
}

static bool has_band_within(const struct bc_volume *volume, struct bc_range range)
{
	struct bc_range ranges[OLD_BANDS_MAX];

	for (size_t i = list_old_bands(volume, true, ranges); i--;)
		if (ranges[i].offset < range.offset + range.length &&
		    range.offset < ranges[i].offset + ranges[i].length)
			return true;
	return false;
}

int bc_volume_obliterate(struct bc_device *device, uint64_t old_size, struct bc_range range)
{
	struct bc_volume_access access = { .window.length = old_size };
	struct bc_volume *volume;
	int err = bc_volume_new(&volume, device, &access);

	if (!err)
		err = bc_device_lock(device) ?: bc_volume_survey(volume);
	if (!err && has_band_within(volume, range))
		err = bc_volume_wipe_old_bands(volume, false);
	bc_device_unlock(device);
	bc_volume_free(volume);
	return err;
}
