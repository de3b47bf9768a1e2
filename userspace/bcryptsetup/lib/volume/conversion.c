// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/volume/conversion.h"

#include <string.h>

#include "lib/volume/internal.h"
#include "lib/volume/volume_key_lock.h"

/* No step may start while a band still lacks the one before it. */
static int begin(struct bc_volume *volume)
{
	return bc_volume_begin(volume) ?: bc_volume_heal(volume, BC_COMMIT_ALL);
}

static int end(struct bc_volume *volume, int err)
{
	return bc_volume_end(volume, err ?: bc_volume_commit(volume, BC_COMMIT_ALL));
}

int bc_volume_level(struct bc_volume *volume)
{
	/* A process that was killed may have left the last band in a cache. */
	return bc_volume_end(volume, begin(volume) ?: bc_device_flush(volume->device));
}

enum bc_operation bc_volume_ended_in_part(const struct bc_volume *volume)
{
	bc_for_each_band(band, volume)
		if (bc_band_counts(band) && bc_header_is_converting(&band->header) &&
		    !bc_header_is_converting(&volume->header))
			return band->header.conversion.operation;
	return BC_NO_CONVERSION;
}

int bc_volume_announce(struct bc_volume *volume, const struct bc_conversion *conversion)
{
	struct bc_header *header = &volume->header;
	uint64_t data_size = header->data_size, volume_size = header->volume_size;
	struct bc_slot slots[BC_SLOTS];
	int err;

	memcpy(slots, volume->keys->sealed.slots, sizeof(slots));
	err = begin(volume) ?: bc_volume_check_unconverted(volume);
	if (!err && (header->data_size != data_size || header->volume_size != volume_size ||
		     memcmp(slots, volume->keys->sealed.slots, sizeof(slots)) != 0))
		err = bc_fail(-EBUSY, "the keys or the size of %s have just changed; try again",
			      volume->device->path);
	header->incompatible = BC_INCOMPATIBLE_CONVERTING;
	header->conversion = *conversion;
	header->conversion.step = BC_STEP_ANNOUNCED;
	return end(volume, err ?: bc_random(header->conversion.run_id, BC_ID_SIZE));
}

int bc_volume_step_to(struct bc_volume *volume, enum bc_step step, bool tail_only,
		      const struct bc_secret *new_key)
{
	struct bc_conversion *conversion = &volume->header.conversion;
	int err = begin(volume);

	conversion->step = step;
	conversion->flags &= ~(uint32_t)BC_CONVERSION_TAIL_ONLY;
	conversion->flags |= tail_only ? BC_CONVERSION_TAIL_ONLY : 0;
	if (new_key)
		memcpy(volume->keys->sealed.new_volume_key, new_key->data, new_key->size);
	return end(volume, err);
}

static void take_second_form(struct bc_header *header, struct bc_sealed *sealed)
{
	header->suite = header->conversion.new_suite;
	header->sector_size = header->conversion.new_sector_size;
	header->iv_unit = BC_SECTOR;
	header->iv_offset = 0;
	memcpy(sealed->volume_key, sealed->new_volume_key, BC_VOLUME_KEY_MAX);
	explicit_bzero(sealed->new_volume_key, BC_VOLUME_KEY_MAX);
}

int bc_volume_conclude(struct bc_volume *volume, struct bc_device *data)
{
	struct bc_signature host;
	struct bc_header *header = &volume->header;
	struct bc_sealed *sealed = &volume->keys->sealed;
	int err = begin(volume);
	enum bc_operation operation = header->conversion.operation;

	if (operation == BC_REENCRYPT)
		take_second_form(header, sealed);
	header->incompatible = 0;
	header->conversion = (struct bc_conversion){ 0 };
	for (size_t i = 0; !err && operation == BC_REENCRYPT && i < BC_SLOTS; i++)
		if (sealed->slots[i].kind)
			err = bc_volume_place_second_lock(volume, sealed->slots[i].position);
	/* After encrypting, the file system that was noted is gone, and its note goes too. */
	if (!err && bc_volume_noted_host(volume, data, &host))
		err = bc_volume_place_notes(volume, &host, data);
	return end(volume, err);
}
