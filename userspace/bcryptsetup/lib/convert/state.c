// SPDX-License-Identifier: GPL-2.0-or-later
/* From the header and the current record to where the data is: "Reading" in conversion.md. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "lib/codec/bytes.h"
#include "lib/convert/zone.h"
#include "lib/volume/records.h"

static int describe_forms(const struct bc_volume *volume, struct bc_layout *layout)
{
	const struct bc_conversion *conversion = &volume->header.conversion;
	struct bc_layout *second;
	int err = bc_volume_describe(volume, layout);

	if (err || conversion->operation != BC_REENCRYPT || conversion->step != BC_STEP_MOVING)
		return err;
	second = layout->conversion.second = calloc(1, sizeof(*second));
	if (!second)
		return bc_fail_memory();
	second->sector_size = conversion->new_sector_size;
	bc_suite_name(&conversion->new_suite, second->cipher);
	return bc_secret_copy(&second->key, volume->keys->sealed.new_volume_key,
			      conversion->new_suite.key_size);
}

/* Nothing is done, and the empty range lies where the work starts. */
static struct bc_record first_state(const struct bc_header *header, uint64_t counter)
{
	bool shifts = bc_conversion_shifts(header);
	uint64_t start = 0;

	if (header->conversion.operation == BC_DECRYPT)
		start = shifts ? bc_head_size(header) : header->cleartext_size;
	else if (shifts)
		start = header->cleartext_size;
	return (struct bc_record){ .counter = counter, .done_start = start, .done_end = start };
}

/* 1 if any of the head has been overwritten with what was put aside. */
static int is_covered(const struct bc_converter *converter)
{
	uint8_t *head = bc_device_buffer(2 * BC_BAND_PAIR), *aside;
	uint64_t start = converter->volume->access.window.offset;
	bool covered = false;
	int err;

	if (!head)
		return -ENOMEM;
	aside = head + BC_BAND_PAIR;
	err = bc_device_read(converter->data, head, BC_BAND_PAIR, start);
	if (!err)
		err = bc_device_read(converter->data, aside, BC_BAND_PAIR,
				     bc_converter_aside(converter).offset);
	for (size_t at = 0; !err && !covered && at < BC_BAND_PAIR; at += BC_SECTOR)
		covered = !memcmp(head + at, aside + at, BC_SECTOR) &&
			  !bc_all_zero(head + at, BC_SECTOR);
	explicit_bzero(head, BC_BAND_PAIR);
	free(head);
	return err ?: covered;
}

static int read_state(struct bc_converter *converter)
{
	const struct bc_header *header = &converter->volume->header;
	struct bc_record *record = &converter->record;
	int result = bc_volume_read_record(converter->volume, record, converter->stored,
					   &converter->everywhere);
	const char *fault;

	if (result < 0)
		return result;
	if (header->conversion.step == BC_STEP_MOVING) {
		fault = result ? bc_record_check(record, converter->stored, header) :
				 "no band has it intact";
		if (!fault)
			return 0;
		return bc_fail_as(BCS_DAMAGED_RECORD,
				  "%s is %s, and the record of how far is unusable: %s; check the "
				  "device, or use a complete copy of it",
				  converter->volume->device->path,
				  bc_operation_words(header->conversion.operation)->state, fault);
	}
	*record = first_state(header, result ? record->counter : 0);
	if (!result || header->conversion.operation != BC_ENCRYPT || !bc_conversion_shifts(header))
		return 0;
	result = is_covered(converter);
	record->aside = result > 0;
	return MIN(result, 0);
}

int bc_converter_load(struct bc_converter *converter, struct bc_volume *volume,
		      struct bc_device *data)
{
	int err;

	*converter = (struct bc_converter){ .volume = volume, .data = data };
	converter->stored = bc_device_buffer(BC_RECORD_AREA_SIZE);
	err = converter->stored ? describe_forms(volume, &converter->layout) : -ENOMEM;
	if (!err)
		err = read_state(converter);
	if (!err && converter->record.aside &&
	    data->size < bc_converter_aside(converter).offset + bc_head_size(&volume->header))
		return bc_fail_as(BCS_TRUNCATED,
				  "%s is truncated, and the start of its data was put aside at its "
				  "end; use a complete copy",
				  data->path);
	if (!err)
		err = bc_cipher_new(&converter->cipher, &converter->layout);
	if (err == -EOPNOTSUPP)
		return bc_fail(err, "%s: %s (unsupported-cipher)", data->path, bc_error_message());
	return err;
}

void bc_converter_release(struct bc_converter *converter)
{
	bc_cipher_free(converter->cipher);
	bc_layout_clear(&converter->layout);
	for (size_t i = 0; converter->zones && i < 2; i++)
		bc_zone_release(&converter->zones[i]);
	free(converter->zones);
	free(converter->stored);
	*converter = (struct bc_converter){ 0 };
}

static struct bc_segment in_form(const struct bc_converter *converter, enum bc_form form,
				 struct bc_range range)
{
	uint64_t base = form == BC_FORM_PLAIN ? converter->volume->access.window.offset :
						converter->layout.offset;

	return (struct bc_segment){ range.offset, range.length, base + range.offset, form, false };
}

struct bc_segment bc_converter_new_form(const struct bc_converter *converter, struct bc_range range)
{
	static const enum bc_form forms[] = {
		[BC_ENCRYPT] = BC_FORM_MAIN,
		[BC_REENCRYPT] = BC_FORM_SECOND,
		[BC_DECRYPT] = BC_FORM_PLAIN,
	};

	return in_form(converter, forms[converter->layout.conversion.operation], range);
}

struct bc_segment bc_converter_aside(const struct bc_converter *converter)
{
	const struct bc_volume *volume = converter->volume;

	return (struct bc_segment){
		.size = bc_head_size(&volume->header),
		.offset = volume->access.window.offset + bc_aside_offset(&volume->header),
	};
}

struct bc_segments bc_converter_segments(const struct bc_converter *converter,
					 const struct bc_record *record)
{
	const struct bc_layout *layout = &converter->layout;
	enum bc_form old =
		layout->conversion.operation == BC_ENCRYPT ? BC_FORM_PLAIN : BC_FORM_MAIN;
	struct bc_range done = { record->done_start, record->done_end - record->done_start };
	struct bc_segments segments = { .count = 1 };

	segments.list[0] = in_form(converter, old, (struct bc_range){ 0, layout->size });
	if (record->aside)
		bc_segments_overlay(&segments, bc_converter_aside(converter));
	bc_segments_overlay(&segments, bc_converter_new_form(converter, done));
	return segments;
}

/* As ciphertext, since a file in memory can reach swap. */
static int put_zone_in_memory(const struct bc_converter *converter, struct bc_layout *layout)
{
	struct bc_range zone = converter->record.zone;
	struct bc_device **memory = &layout->conversion.elsewhere;
	uint8_t *bytes = bc_device_buffer(zone.length);
	int err;

	if (!bytes)
		return -ENOMEM;
	err = bc_converter_recover(converter, bytes);
	if (!err)
		err = bc_cipher_crypt_as(converter->cipher, BC_FORM_MAIN, BCRYPT_ENCRYPT, bytes,
					 bytes, zone.length, zone.offset);
	if (!err)
		err = bc_device_open_memory(memory, BC_ZONE_FILE, zone.length);
	if (!err)
		err = bc_device_write(*memory, bytes, zone.length, 0);
	explicit_bzero(bytes, zone.length);
	free(bytes);
	bc_segments_overlay(&layout->conversion.segments,
			    (struct bc_segment){ zone.offset, zone.length, 0, BC_FORM_MAIN, true });
	return err;
}

int bc_converter_layout(const struct bc_converter *converter, struct bc_layout *layout)
{
	int err = describe_forms(converter->volume, layout);

	layout->conversion.done = bc_converter_done(converter);
	layout->conversion.segments = bc_converter_segments(converter, &converter->record);
	if (!err && converter->record.zone.length)
		err = put_zone_in_memory(converter, layout);
	if (err)
		bc_layout_clear(layout);
	return err;
}
