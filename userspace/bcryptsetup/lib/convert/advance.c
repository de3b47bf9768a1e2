// SPDX-License-Identifier: GPL-2.0-or-later
/* The order of a conversion's writes: "Writing" in format-spec/conversion.md. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "lib/convert/peek.h"
#include "lib/convert/witness.h"
#include "lib/convert/zone.h"
#include "lib/device/signature.h"
#include "lib/volume/conversion.h"
#include "lib/volume/create.h"
#include "lib/volume/records.h"

/* Two flushes are spread over this much, and twice this much memory is used. */
#define ZONE_SIZE (16 * BC_MIB)
#define ALIGNMENT 4096
/* Every file system has its magic within this, which is therefore in one zone. */
#define START (128 * BC_KIB)

int bc_converter_reserve(struct bc_converter *converter)
{
	size_t room = MAX(MIN(ZONE_SIZE, converter->layout.size), converter->record.zone.length);

	if (converter->zones)
		return 0;
	converter->zones = calloc(2, sizeof(*converter->zones));
	if (!converter->zones)
		return bc_fail_memory();
	return bc_zone_init(&converter->zones[0], converter, MAX(room, BC_BAND_PAIR)) ?:
		       bc_zone_init(&converter->zones[1], converter, room);
}

/* The present state, and @zone's samples if the state has a zone. */
static int write_record(struct bc_converter *converter, struct bc_zone *zone)
{
	unsigned int copies = 0;
	int err;

	converter->record.counter++;
	converter->record.sample_at = converter->record.zone.length ? zone->sample_at : 0;
	converter->record.opened = converter->in_use;
	/* A record at the end of a file that was cut would fill it up again with zeros. */
	err = bc_device_check_length(converter->data) ?:
		      bc_witness_make(converter, converter->record.witness);
	if (!err)
		err = bc_volume_write_record(converter->volume, &converter->record, zone->record,
					     &copies);
	/* With two copies, the last zone stays closed even if a band is lost. */
	if (copies >= 2)
		converter->doubt.length = 0;
	return err;
}

static void mark_done(struct bc_record *record, struct bc_segment part)
{
	bool first = record->done_start == record->done_end;

	record->done_start = first ? part.start : MIN(record->done_start, part.start);
	record->done_end =
		first ? part.start + part.size : MAX(record->done_end, part.start + part.size);
	record->zone = (struct bc_range){ 0 };
	if (!record->done_start)
		record->aside = 0;
}

/* After this one sector of @bytes, nobody can mount the file system that is at the device's start. */
static int overwrite_magic(struct bc_device *data, const uint8_t *bytes, size_t size)
{
	size_t sector = MAX(data->block_size, BC_SECTOR);
	struct bc_signature signature;
	uint64_t at;

	if (bc_signature_find(data, &signature) || !signature.type[0] ||
	    signature.magic_offset >= size)
		return 0;
	at = ROUND_DOWN(signature.magic_offset, sector);
	return bc_device_write(data, bytes + at, sector, at) ?: bc_device_flush(data);
}

static int write_magic_last(const struct bc_zone *zone)
{
	struct bc_device *data = zone->converter->data;
	size_t sector = MAX(data->block_size, BC_SECTOR);
	struct bc_file_system content;
	uint8_t *clear;
	uint64_t at;
	int err = bc_peek_bytes(zone->bytes, zone->to.size, zone->converter->layout.size, &content);

	at = ROUND_DOWN(content.signature.magic_offset, sector);
	if (err || !content.signature.type[0] || at >= zone->to.size)
		return bc_zone_write(zone);
	clear = bc_device_buffer(sector);
	if (!clear)
		return -ENOMEM;
	memcpy(clear, zone->bytes + at, sector);
	err = bc_zone_read(data, zone->bytes + at, sector, at) ?: bc_zone_write(zone);
	if (!err)
		err = bc_device_write(data, clear, sector, at) ?: bc_device_flush(data);
	free(clear);
	return err;
}

/* No cut may leave a file system that is part ciphertext, and yet can be mounted. */
static int write_zone(const struct bc_zone *zone)
{
	bool at_start = bc_zone_is_in_place(zone) && !zone->to.start;

	if (at_start && zone->to.form == BC_FORM_PLAIN)
		return write_magic_last(zone);
	if (at_start && zone->from.form == BC_FORM_PLAIN)
		return overwrite_magic(zone->converter->data, zone->bytes, zone->to.size) ?:
			       bc_zone_write(zone);
	return bc_zone_write(zone);
}

/* A zone in place is closed by the next record, which the caller owes. */
static int commit(struct bc_converter *converter, struct bc_zone *zone)
{
	struct bc_range range = { zone->to.start, zone->to.size };
	bool in_place = bc_zone_is_in_place(zone);
	int err;

	if (in_place) {
		converter->record.zone = range;
		err = write_record(converter, zone);
		if (err)
			return err;
		converter->doubt = range;
	}
	err = write_zone(zone);
	if (err)
		return err;
	mark_done(&converter->record, zone->to);
	return in_place ? 0 : write_record(converter, zone);
}

static void aim(struct bc_zone *zone, const struct bc_record *state, struct bc_range range)
{
	struct bc_segments segments = bc_converter_segments(zone->converter, state);

	zone->from = bc_segments_part(&segments, range.offset, range.length);
	zone->to = bc_converter_new_form(zone->converter, range);
	zone->is_read = false;
}

/* What comes after @state; empty at the end. It may pass @most only at the start of the data. */
static struct bc_range next_range(const struct bc_converter *converter,
				  const struct bc_record *state, uint64_t most)
{
	const struct bc_header *header = &converter->volume->header;
	bool shifts = bc_conversion_shifts(header);
	bool backwards = header->conversion.operation == (shifts ? BC_ENCRYPT : BC_DECRYPT);
	uint64_t size = header->cleartext_size, floor = state->aside ? bc_head_size(header) : 0;
	uint64_t start;

	/* A chunk that moves must not overwrite itself. */
	most = MIN(most,
		   MIN(ZONE_SIZE, shifts ? ROUND_DOWN(header->data_offset, ALIGNMENT) : size));
	if (!most)
		return (struct bc_range){ 0 };
	if (!state->done_end && header->conversion.operation == BC_ENCRYPT)
		most = MAX(most, START);
	if (!backwards && state->done_end < size)
		return (struct bc_range){ state->done_end, MIN(most, size - state->done_end) };
	if (!backwards || state->done_start == floor)
		return (struct bc_range){ 0, floor };
	start = state->done_start - floor <= most ? floor :
						    ROUND_UP(state->done_start - most, ALIGNMENT);
	start = MIN(start, ROUND_DOWN(state->done_start - 1, ALIGNMENT));
	if (start && start < START)
		start = state->done_start > START ? START : 0;
	return (struct bc_range){ start, state->done_start - start };
}

/* Starts to prepare what comes after @state, which then has it done. False if that is nothing. */
static bool look_ahead(struct bc_zone *zone, struct bc_record *state, uint64_t *budget)
{
	struct bc_range range = next_range(zone->converter, state, *budget);

	if (!range.length)
		return false;
	aim(zone, state, range);
	mark_done(state, zone->to);
	*budget = ROUND_DOWN(*budget - MIN(*budget, range.length), ALIGNMENT);
	bc_zone_begin(zone);
	return true;
}

static int advance(struct bc_converter *converter, uint64_t size)
{
	struct bc_record ahead = converter->record;
	struct bc_failure reading = { 0 }, writing = { 0 };
	struct bc_zone *zone;
	int err = bc_converter_reserve(converter);
	bool more;

	if (err)
		return err;
	zone = converter->zones;
	more = look_ahead(zone, &ahead, &size);
	if (more)
		reading = bc_failure_save(bc_zone_complete(zone));
	while (more && !reading.err && !writing.err) {
		struct bc_zone *next = converter->zones + (zone == converter->zones);

		more = look_ahead(next, &ahead, &size);
		writing = bc_failure_save(commit(converter, zone));
		if (more)
			reading = bc_failure_save(bc_zone_complete(next));
		zone = next;
	}
	if (writing.err)
		return bc_failure_restore(&writing);
	/* Even after a bad sector, close the last zone. */
	err = converter->doubt.length ? write_record(converter, zone) : 0;
	return err ?: bc_failure_restore(&reading);
}

int bc_converter_advance(struct bc_converter *converter, uint64_t size)
{
	double start = bc_clock();
	int err = advance(converter, size);

	converter->seconds = bc_clock() - start;
	return err;
}

/* With samples of its own, since a zone that was not yet touched may have been written since. */
static int redo_zone(struct bc_converter *converter)
{
	struct bc_range range = converter->record.zone;
	struct bc_zone *zone = converter->zones;
	int err = bc_converter_recover(converter, zone->bytes);

	aim(zone, &converter->record, range);
	zone->is_read = true;
	if (!err)
		err = bc_cipher_crypt_as(converter->cipher, zone->from.form, BCRYPT_ENCRYPT,
					 zone->bytes, zone->bytes, range.length, range.offset);
	if (err)
		return err;
	bc_zone_begin(zone);
	return bc_zone_complete(zone) ?: commit(converter, zone) ?: write_record(converter, zone);
}

static int put_head_aside(struct bc_converter *converter)
{
	struct bc_zone *zone = converter->zones;
	struct bc_segment aside = bc_converter_aside(converter);
	struct bc_range rest = { aside.offset + aside.size, BC_BAND_PAIR - aside.size };
	int err;

	aim(zone, &converter->record, (struct bc_range){ 0, aside.size });
	zone->to = aside;
	bc_zone_begin(zone);
	err = bc_zone_complete(zone) ?: bc_zone_write(zone);
	if (!err && rest.length)
		err = bc_fill_random(converter->data, rest, NULL);
	converter->record.aside = 1;
	return err ?: write_record(converter, zone);
}

/* After this, nobody can mount the file system, and bands 0 and 1 can take its place. */
static int cover_head(struct bc_converter *converter)
{
	struct bc_device *data = converter->data;
	uint8_t *bytes = converter->zones->bytes;
	int err = bc_zone_read(data, bytes, BC_BAND_PAIR, bc_converter_aside(converter).offset);

	if (!err)
		err = overwrite_magic(data, bytes, BC_BAND_PAIR);
	if (!err)
		err = bc_device_write(data, bytes, BC_BAND_PAIR, 0) ?: bc_device_flush(data);
	return err ?: bc_volume_step_to(converter->volume, BC_STEP_MOVING, false, NULL);
}

static bool is_moving(const struct bc_converter *converter)
{
	return converter->volume->header.conversion.step == BC_STEP_MOVING;
}

/* A witness that is not marked so would take the user's writes for a sign of the wrong device. */
static bool must_be_marked(const struct bc_converter *converter)
{
	return converter->in_use && !converter->record.opened &&
	       converter->volume->header.kind == BC_KIND_HEADER_FILE;
}

bool bc_converter_is_settled(const struct bc_converter *converter)
{
	if (!is_moving(converter))
		return !converter->record.aside;
	return converter->everywhere && !converter->record.zone.length &&
	       !must_be_marked(converter) && !bc_volume_count_bad_bands(converter->volume);
}

int bc_converter_settle(struct bc_converter *converter)
{
	int err = bc_converter_reserve(converter) ?: bc_volume_level(converter->volume);

	if (!err && !is_moving(converter) && converter->record.aside)
		err = bc_volume_spread_record(converter->volume) ?: cover_head(converter);
	if (err || !is_moving(converter))
		return err;
	err = bc_volume_spread_record(converter->volume);
	converter->everywhere = !err;
	if (!err && converter->record.zone.length)
		return redo_zone(converter);
	return !err && must_be_marked(converter) ? write_record(converter, converter->zones) : err;
}

/* The second cipher comes with its key. */
static int reload(struct bc_converter *converter)
{
	struct bc_converter old = *converter;
	int err;

	bc_converter_release(converter);
	err = bc_converter_load(converter, old.volume, old.data);
	converter->keep_holes = old.keep_holes;
	converter->in_use = old.in_use;
	return err ?: bc_converter_reserve(converter);
}

int bc_converter_start(struct bc_converter *converter, const struct bc_secret *new_key)
{
	struct bc_volume *volume = converter->volume;
	bool shifts = bc_conversion_shifts(&volume->header);
	int err = bc_converter_reserve(converter);

	if (!err && !is_moving(converter) && shifts &&
	    volume->header.conversion.operation == BC_ENCRYPT) {
		err = put_head_aside(converter) ?: cover_head(converter);
		return err ?: bc_volume_spread_record(volume);
	}
	if (!err && !is_moving(converter)) {
		err = write_record(converter, converter->zones);
		if (!err)
			err = bc_volume_step_to(volume, BC_STEP_MOVING, shifts, new_key);
		if (!err && new_key)
			err = reload(converter);
	}
	if (!err && shifts && !converter->record.aside && bc_converter_left(converter))
		err = put_head_aside(converter);
	return err;
}
