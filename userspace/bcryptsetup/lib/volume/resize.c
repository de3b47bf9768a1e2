// SPDX-License-Identifier: GPL-2.0-or-later
/* Moving the tail bands: "Resizing" in format-spec/writing.md. */
#include <inttypes.h>

#include "base/text.h"
#include "lib/volume/internal.h"

static int check_resizable(const struct bc_volume *volume, const struct bc_device *data,
			   uint64_t size)
{
	const struct bc_header *header = &volume->header;
	const char *path = volume->device->path;

	if (header->backup)
		return bc_fail(-EINVAL, "%s is a backup; resize the volume itself", path);
	if (header->integrity)
		return bc_fail(-EOPNOTSUPP,
			       "%s has integrity, and cannot be resized; copy the data to a new "
			       "volume",
			       path);
	if (header->flags & BC_FLAG_ADOPTED && !size)
		return bc_fail(-EINVAL,
			       "%s is another system's volume, which may keep its own metadata at "
			       "the end; give {size}",
			       data->path);
	if (size % header->sector_size || size > BC_VOLUME_SIZE_MAX / 2)
		return bc_fail(-EINVAL, "%s: {size} must be a whole number of %u-byte sectors",
			       path, header->sector_size);
	return bc_volume_check_data_device(volume, data);
}

int bc_volume_plan_resize(const struct bc_volume *volume, const struct bc_device *data,
			  uint64_t size, struct bc_geometry *geometry)
{
	const struct bc_header *header = &volume->header;
	bool attached = header->kind == BC_KIND_ATTACHED;
	uint64_t tail = attached ? BC_BAND_PAIR : 0, unit = attached ? BC_BAND_SIZE : 1;
	uint64_t room = ROUND_DOWN(data->size, unit), end;
	int err = check_resizable(volume, data, size);

	if (err)
		return err;
	if (size) {
		end = ROUND_UP(header->data_offset + size, unit) + tail;
		/* Only shrinking brings the tail in. */
		if (attached && size >= header->data_size)
			end = MAX(end, MIN(header->volume_size, room));
	} else if (room < bc_data_end(header) + tail) {
		return bc_fail(-ENODEV,
			       "%s has become smaller than its volume; enlarge it again, or shrink "
			       "the volume with {size}",
			       data->path);
	} else {
		end = room;
		size = ROUND_DOWN(room - tail - header->data_offset, header->sector_size);
	}
	if (data->is_block && end > data->size)
		return bc_fail(-ENODEV, "%s is too small for %s of cleartext; enlarge it first",
			       data->path, bc_size_text(size).text);
	*geometry = (struct bc_geometry){ .volume_size = attached ? end : header->volume_size,
					  .data_size = size,
					  .device_size = end };
	return 0;
}

static int set_data_size(struct bc_volume *volume, uint64_t size)
{
	volume->header.data_size = volume->header.cleartext_size = size;
	return bc_volume_commit(volume, BC_COMMIT_ALL);
}

static int move_tail(struct bc_volume *volume, const struct bc_geometry *geometry)
{
	struct bc_header *header = &volume->header;
	struct bc_range *wipe = header->wipes;
	int err;

	header->volume_size = geometry->volume_size;
	for (unsigned int i = 2; i < BC_BANDS; i++) {
		uint64_t offset = bc_band_offset(&volume->reference->header, i);

		if (!bc_is_band_offset(header, offset))
			*wipe++ = (struct bc_range){ offset, BC_BAND_SIZE };
	}
	err = set_data_size(volume, MIN(header->data_size, geometry->data_size));
	/* Until then, a reader finds the new tail only through bands 0 and 1, which change next. */
	for (size_t i = 0; !err && geometry->cut && i < BC_WIPES; i++)
		err = bc_wipe_range(volume->device, header->wipes[i]);
	if (!err && geometry->cut)
		err = bc_device_truncate(volume->device, geometry->device_size) ?:
			      bc_device_flush(volume->device);
	return err ?: bc_volume_finish_wipes(volume);
}

int bc_volume_hold(struct bc_volume *volume)
{
	uint64_t data_size = volume->header.data_size, volume_size = volume->header.volume_size;
	int err = bc_volume_begin(volume);

	if (!err &&
	    (volume->header.data_size != data_size || volume->header.volume_size != volume_size))
		return bc_fail(-EBUSY, "%s was resized meanwhile; look at it again",
			       volume->device->path);
	return err;
}

int bc_volume_resize(struct bc_volume *volume, const struct bc_geometry *geometry)
{
	const struct bc_header *header = &volume->header;
	int err = 0;

	if (geometry->volume_size != header->volume_size)
		err = move_tail(volume, geometry);
	if (err || geometry->data_size == header->data_size)
		return err;
	/* No band may be left that lists, for wiping, a range that is about to hold data. */
	return bc_volume_heal(volume, BC_COMMIT_ALL) ?: set_data_size(volume, geometry->data_size);
}
