// SPDX-License-Identifier: GPL-2.0-or-later
/* Finding the bands and naming the volume: steps 1 and 2 of format-spec/reading.md. */
#include <stdlib.h>
#include <string.h>

#include "lib/volume/internal.h"

static uint64_t extent(const struct bc_volume *volume)
{
	const struct bc_range *window = &volume->access.window;
	uint64_t size = volume->device->size;

	return window->length ? MIN(window->length, size - MIN(size, window->offset)) : size;
}

/* Narrows a failure down to single blocks, so that a bad sector costs no more than itself. */
static struct bc_band *add_band(struct bc_volume *volume, uint64_t offset)
{
	struct bc_band *band = calloc(1, sizeof(*band));

	if (band)
		band->bytes = bc_device_buffer(BC_BAND_USED);
	if (!band || !band->bytes) {
		free(band);
		return NULL;
	}
	band->offset = offset;
	volume->bands[volume->band_count++] = band;
	return band;
}

static void classify(const struct bc_volume *volume, struct bc_band *band, uint64_t offset)
{
	band->class = bc_header_decode(&band->header, band->bytes, offset, &band->fault);
	if (band->class == BC_HEADER_VALID && band->header.backup &&
	    extent(volume) >= BC_VOLUME_SIZE_MIN) {
		band->class = BC_HEADER_INVALID;
		band->fault = "it is a backup's, on something too large to be one";
	}
}

const struct bc_band *bc_volume_band_at(const struct bc_volume *volume, uint64_t offset)
{
	bc_for_each_band(band, volume)
		if (band->offset == offset)
			return band;
	return NULL;
}

static int examine(struct bc_volume *volume, uint64_t offset)
{
	size_t size = MIN(extent(volume) - MIN(extent(volume), offset), BC_BAND_USED);
	struct bc_band *band;

	if (bc_volume_band_at(volume, offset) || volume->band_count == BC_EXAMINED_MAX)
		return 0;
	band = add_band(volume, offset);
	if (!band)
		return bc_fail_memory();
	band->unreadable = size < BC_BAND_USED;
	if (size && !bc_read_what_is_left(volume->device, band->bytes, size,
					  volume->access.window.offset + offset))
		band->unreadable = volume->read_failed = true;
	classify(volume, band, offset);
	bc_debug("%s: read the band at byte %ju: %s%s", volume->device->path, (uintmax_t)offset,
		 band->class == BC_HEADER_VALID	 ? "valid header" :
		 band->class == BC_HEADER_ABSENT ? "no header" :
						   "unusable header",
		 band->unreadable ? ", not all readable" : "");
	return 0;
}

static int follow(struct bc_volume *volume, const struct bc_band *band)
{
	int err = 0;

	for (unsigned int i = 0; !err && band->class == BC_HEADER_VALID && i < BC_BANDS; i++)
		err = examine(volume, bc_band_offset(&band->header, i));
	return err;
}

static int find_bands(struct bc_volume *volume)
{
	uint64_t end = ROUND_DOWN(extent(volume), BC_BAND_SIZE);
	int err = examine(volume, 0) ?: examine(volume, BC_BAND_SIZE);
	unsigned int first_round;

	if (!err && end >= BC_BAND_PAIR)
		err = examine(volume, end - BC_BAND_PAIR) ?: examine(volume, end - BC_BAND_SIZE);
	first_round = volume->band_count;
	for (unsigned int i = 0; !err && i < first_round; i++)
		err = follow(volume, volume->bands[i]);
	return err;
}

static bool same_volume(const struct bc_band *one, const struct bc_band *other)
{
	return !memcmp(one->header.volume_id, other->header.volume_id, BC_ID_SIZE);
}

static bool same_header(const struct bc_band *one, const struct bc_band *other)
{
	return bc_header_same(one->bytes, other->bytes);
}

static unsigned int count_valid(const struct bc_volume *volume, const struct bc_band *like,
				bool (*same)(const struct bc_band *, const struct bc_band *))
{
	unsigned int count = 0;

	bc_for_each_band(band, volume)
		count += band->class == BC_HEADER_VALID && same(band, like);
	return count;
}

static const struct bc_band *naming_band(const struct bc_volume *volume)
{
	const struct bc_band *first = volume->bands[0], *second = volume->bands[1];

	if (first->class == BC_HEADER_VALID && second->class == BC_HEADER_VALID &&
	    count_valid(volume, second, same_volume) > count_valid(volume, first, same_volume))
		return second;
	bc_for_each_band(band, volume)
		if (band->class == BC_HEADER_VALID)
			return band;
	return NULL;
}

static bool locks_match(const struct bc_band *band)
{
	for (unsigned int position = 0; position < BC_LOCKS; position++)
		if (!bc_lock_matches(bc_band_lock(band, position),
				     band->header.lock_digests[position]))
			return false;
	return true;
}

void bc_volume_refer_to(struct bc_volume *volume, const struct bc_band *reference)
{
	volume->reference = reference;
	volume->header = reference->header;
	bc_for_each_band(band, volume)
		volume->header.backup |= bc_band_counts(band) && band->header.backup;
}

static bool outranks(const struct bc_volume *volume, const struct bc_band *band,
		     const struct bc_band *other)
{
	if (band->header.sequence != other->header.sequence)
		return band->header.sequence > other->header.sequence;
	return count_valid(volume, band, same_header) > count_valid(volume, other, same_header);
}

static void name_volume(struct bc_volume *volume)
{
	const struct bc_band *named = naming_band(volume), *reference = named;

	if (!named)
		return;
	bc_for_each_band(band, volume) {
		band->ours =
			(band->class == BC_HEADER_VALID || band->class == BC_HEADER_UNSUPPORTED) &&
			same_volume(band, named);
		band->whole = bc_band_counts(band) && !band->unreadable && locks_match(band);
		if (bc_band_counts(band) && outranks(volume, band, reference))
			reference = band;
	}
	bc_volume_refer_to(volume, reference);
}

/* One more band, made of the best of the others, for unlocking to try like any. */
static int salvage(struct bc_volume *volume)
{
	struct bc_band *band = add_band(volume, BC_NOWHERE);
	int err;

	if (!band)
		return bc_fail_memory();
	if (bc_volume_salvage_header(volume, band->bytes))
		classify(volume, band, 0);
	err = follow(volume, band);
	name_volume(volume);
	if (volume->reference)
		bc_volume_gather_locks(volume, band->bytes + BC_HEADER_SIZE);
	return err;
}

static void drop_bands(struct bc_volume *volume)
{
	while (volume->band_count) {
		struct bc_band *band = volume->bands[--volume->band_count];

		free(band->bytes);
		free(band);
	}
	volume->reference = NULL;
	volume->read_failed = false;
}

int bc_volume_survey(struct bc_volume *volume)
{
	int err;

	drop_bands(volume);
	err = find_bands(volume);
	if (err)
		return err;
	if (volume->access.repair)
		return salvage(volume);
	name_volume(volume);
	return 0;
}

enum bc_header_class bc_volume_best_class(const struct bc_volume *volume)
{
	enum bc_header_class best = BC_HEADER_ABSENT;

	bc_for_each_band(band, volume)
		best = MAX(best, band->class);
	return best;
}

int bc_volume_require_header(const struct bc_volume *volume)
{
	const struct bc_band *best = volume->bands[0];
	const char *path = volume->device->path;

	bc_for_each_band(band, volume)
		if (band->class > best->class)
			best = band;
	switch (best->class) {
	case BC_HEADER_VALID:
		return 0;
	case BC_HEADER_NEWER:
		return bc_fail_as(BCS_UNSUPPORTED_VERSION,
				  "%s has format version %u, and this release knows version %d; "
				  "upgrade bcryptsetup",
				  path, best->header.version, BC_FORMAT_VERSION);
	case BC_HEADER_UNSUPPORTED:
		return bc_fail_unknown_feature(volume);
	case BC_HEADER_INVALID:
		return bc_fail_as(
			BCS_INVALID_HEADER,
			"%s: the header is invalid: %s; use {bcs_restore()} with a backup", path,
			best->fault);
	case BC_HEADER_DAMAGED:
		return bc_fail_as(
			BCS_DAMAGED_HEADER, "%s: the header is damaged in every band; %s", path,
			bc_words_of(
				volume->access.repair ?
					"it cannot be salvaged, so use {bcs_restore()} with a backup" :
					"run {bcs_repair()} to salvage it"));
	default:
		return volume->read_failed ? bc_fail_unreadable(volume) :
					     bc_volume_fail_absent(volume);
	}
}

int bc_volume_new(struct bc_volume **result, struct bc_device *device,
		  const struct bc_volume_access *access)
{
	struct bc_volume *volume = calloc(1, sizeof(*volume));

	*result = NULL;
	if (volume)
		volume->locks = bc_device_buffer(BC_LOCK_FIELD_SIZE);
	if (!volume || !volume->locks) {
		free(volume);
		return bc_fail_memory();
	}
	volume->device = device;
	if (access)
		volume->access = *access;
	*result = volume;
	return 0;
}

void bc_volume_free(struct bc_volume *volume)
{
	if (!volume)
		return;
	drop_bands(volume);
	bc_secret_free(volume->keys);
	free(volume->locks);
	free(volume);
}

int bc_volume_read(struct bc_volume **result, struct bc_device *device,
		   const struct bc_volume_access *access)
{
	int err = bc_volume_new(result, device, access);

	if (err)
		return err;
	err = bc_device_lock(device) ?: bc_volume_survey(*result);
	bc_device_unlock(device);
	if (!err)
		err = bc_volume_require_header(*result);
	if (err) {
		bc_volume_free(*result);
		*result = NULL;
	}
	return err;
}
