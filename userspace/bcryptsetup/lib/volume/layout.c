// SPDX-License-Identifier: GPL-2.0-or-later
/* What a back end needs of an unlocked volume: step 4 of format-spec/reading.md. */
#include <inttypes.h>

#include "base/text.h"
#include "lib/volume/internal.h"

int bc_volume_check_data_device(const struct bc_volume *volume, const struct bc_device *data)
{
	const struct bc_header *header = &volume->header;
	bool apart = header->backup || header->kind == BC_KIND_HEADER_FILE;

	if (apart != bc_device_same(volume->device, data))
		return 0;
	if (apart)
		return bc_fail_as(
			BCS_WRONG_KIND,
			"%s holds only a header; give it with {header}, and name the data "
			"device",
			volume->device->path);
	return bc_fail_as(
		BCS_WRONG_KIND,
		"%s is a whole volume, not a header file; leave {header} out, or make one "
		"with {bcs_backup()}",
		volume->device->path);
}

static int check_usable(const struct bc_volume *volume, const struct bc_device *data)
{
	uint64_t end = volume->access.window.offset + bc_data_end(&volume->header);
	int err = bc_volume_check_data_device(volume, data);

	if (err)
		return err;
	if (volume->header.flags & BC_FLAG_UNFINISHED)
		return bc_fail_as(BCS_UNFINISHED,
				  "%s: its format was interrupted before the integrity tags were "
				  "all written; format it again",
				  volume->device->path);
	if (data->size < end)
		return bc_fail_as(BCS_TRUNCATED,
				  "%s is truncated: it has %" PRIu64 " bytes, and the data ends at "
				  "%" PRIu64 "; use a complete copy, or extend it to read the rest",
				  data->path, data->size, end);
	return 0;
}

int bc_volume_describe(const struct bc_volume *volume, struct bc_layout *layout)
{
	const struct bc_header *header = &volume->header;
	int err;

	*layout = (struct bc_layout){
		.type = volume->keys ? "bcrypt" : "swap",
		.sector_size = header->sector_size,
		.iv_offset = header->iv_offset,
		.iv_large_sectors = header->iv_unit != BC_SECTOR,
		.offset = volume->access.window.offset + header->data_offset,
		.size = header->cleartext_size,
		.allow_discards = header->flags & BC_FLAG_DISCARDS,
		.conversion.operation = header->conversion.operation,
	};
	bc_uuid_text(layout->uuid, header->uuid);
	if (!volume->keys)
		return 0;
	bc_suite_name(&header->suite, layout->cipher);
	err = bc_secret_copy(&layout->key, volume->keys->sealed.volume_key, header->suite.key_size);
	if (!err && header->integrity) {
		bc_text_copy(layout->integrity.algorithm, sizeof(layout->integrity.algorithm),
			     BC_INTEGRITY_NAME);
		layout->integrity.area_size = header->data_size;
		err = bc_master_integrity_keys(&volume->keys->master, header,
					       &layout->integrity.key,
					       &layout->integrity.journal_key);
	}
	if (err)
		bc_layout_clear(layout);
	return err;
}

bool bc_volume_is_swap(const struct bc_volume *volume)
{
	bc_for_each_band(band, volume)
		if (band->ours && band->header.kind != BC_KIND_SWAP)
			return false;
	return true;
}

int bc_volume_layout(const struct bc_volume *volume, struct bc_device *data,
		     struct bc_layout *layout)
{
	*layout = (struct bc_layout){ 0 };
	if (!volume->keys && !bc_volume_is_swap(volume))
		return bc_fail(-EEXIST, "%s is a volume with keys, and has not been unlocked",
			       volume->device->path);
	return check_usable(volume, data) ?: bc_volume_describe(volume, layout);
}
