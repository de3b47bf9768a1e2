// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/codec/conversion.h"

#include <string.h>

#include "lib/codec/bytes.h"

enum {
	RUN_ID_AT = BC_MAC_SIZE,
	COUNTER_AT = 48,
	DONE_START_AT = 56,
	DONE_END_AT = 64,
	ZONE_START_AT = 72,
	ZONE_SIZE_AT = 80,
	SAMPLE_AT_AT = 88,
	ASIDE_AT = 92,
	WITNESS_AT = 96,
	OPENED_AT = 112,
	RESERVED_AT = 116,
};

bool bc_conversion_shifts(const struct bc_header *header)
{
	uint16_t operation = header->conversion.operation;

	return header->kind == BC_KIND_ATTACHED &&
	       (operation == BC_ENCRYPT || operation == BC_DECRYPT);
}

uint64_t bc_head_size(const struct bc_header *header)
{
	return MIN(header->cleartext_size, BC_BAND_PAIR);
}

uint64_t bc_aside_offset(const struct bc_header *header)
{
	return header->conversion.operation == BC_ENCRYPT ? header->volume_size - 2 * BC_BAND_PAIR :
							    0;
}

uint32_t bc_conversion_unit(const struct bc_header *header)
{
	return MAX(header->sector_size, header->conversion.new_sector_size);
}

static bool is_known_stage(const struct bc_header *header)
{
	const struct bc_conversion *conversion = &header->conversion;
	bool tail_only = conversion->flags & BC_CONVERSION_TAIL_ONLY;
	bool attached = header->kind == BC_KIND_ATTACHED;
	bool first = conversion->step == BC_STEP_ANNOUNCED;
	bool moving = conversion->step == BC_STEP_MOVING;

	switch (conversion->operation) {
	case BC_ENCRYPT:
		return (first || moving) && tail_only == (attached && first);
	case BC_REENCRYPT:
		return (first || moving || conversion->step == BC_STEP_REKEYED) && !tail_only;
	case BC_DECRYPT:
		return (first || moving) && tail_only == (attached && moving);
	case BC_TAKE_OVER:
		return attached && first && tail_only;
	case BC_HAND_OVER:
		return attached && first;
	default:
		return false;
	}
}

static const char *check_second_form(const struct bc_header *header)
{
	const struct bc_conversion *conversion = &header->conversion;

	if (conversion->operation != BC_REENCRYPT) {
		bool blank = !conversion->new_sector_size &&
			     bc_all_zero(&conversion->new_suite, sizeof(conversion->new_suite));

		return blank ? NULL : "only a re-encryption has a second cipher";
	}
	if (!bc_is_sector_size(conversion->new_sector_size) ||
	    header->cleartext_size % conversion->new_sector_size)
		return "the new sector size does not fit the data";
	return bc_suite_check(&conversion->new_suite);
}

static bool has_room(const struct bc_header *header)
{
	uint16_t operation = header->conversion.operation;

	if (header->kind == BC_KIND_HEADER_FILE)
		return operation == BC_REENCRYPT || !header->data_offset;
	return operation != BC_ENCRYPT || (header->data_offset == BC_BAND_PAIR &&
					   bc_data_end(header) <= bc_aside_offset(header));
}

const char *bc_conversion_check(const struct bc_header *header)
{
	const struct bc_conversion *conversion = &header->conversion;

	if (!bc_header_is_converting(header))
		return NULL;
	if (header->state != BC_STATE_LIVE || header->kind == BC_KIND_SWAP || header->integrity ||
	    header->flags & BC_FLAG_ADOPTED || header->wipes[0].length || header->backup)
		return "such a volume cannot be converted";
	if (conversion->flags & ~(uint32_t)(BC_CONVERSION_TAIL_ONLY | BC_CONVERSION_PATTERNED) ||
	    !is_known_stage(header))
		return "unknown kind or step of conversion";
	if (!has_room(header))
		return "the data does not lie where its conversion needs it";
	if (conversion->operation <= BC_DECRYPT &&
	    (bc_suite_is_wide(&header->suite) || bc_suite_is_wide(&conversion->new_suite)))
		return "a wide-block cipher cannot be converted in place";
	return check_second_form(header);
}

uint64_t bc_record_offset(uint64_t counter)
{
	return BC_HEADER_SIZE + BC_LOCK_FIELD_SIZE + counter % 2 * BC_RECORD_AREA_SIZE;
}

size_t bc_record_size(const struct bc_record *record)
{
	return BC_RECORD_SAMPLES_AT + record->zone.length / BC_SECTOR * BC_SAMPLE_SIZE;
}

void bc_record_encode(const struct bc_record *record, const struct bc_header *header,
		      uint8_t *bytes)
{
	memset(bytes, 0, BC_RECORD_SAMPLES_AT);
	memcpy(bytes + RUN_ID_AT, header->conversion.run_id, BC_ID_SIZE);
	bc_put_le(bytes + COUNTER_AT, 8, record->counter);
	bc_put_le(bytes + DONE_START_AT, 8, record->done_start);
	bc_put_le(bytes + DONE_END_AT, 8, record->done_end);
	bc_put_le(bytes + ZONE_START_AT, 8, record->zone.offset);
	bc_put_le(bytes + ZONE_SIZE_AT, 8, record->zone.length);
	bc_put_le(bytes + SAMPLE_AT_AT, 4, record->sample_at);
	bc_put_le(bytes + ASIDE_AT, 4, record->aside);
	memcpy(bytes + WITNESS_AT, record->witness, sizeof(record->witness));
	bc_put_le(bytes + OPENED_AT, 4, record->opened);
}

bool bc_record_decode(struct bc_record *record, const uint8_t *bytes,
		      const struct bc_header *header, unsigned int area)
{
	*record = (struct bc_record){
		.counter = bc_get_le(bytes + COUNTER_AT, 8),
		.done_start = bc_get_le(bytes + DONE_START_AT, 8),
		.done_end = bc_get_le(bytes + DONE_END_AT, 8),
		.zone = { bc_get_le(bytes + ZONE_START_AT, 8), bc_get_le(bytes + ZONE_SIZE_AT, 8) },
		.sample_at = (uint32_t)bc_get_le(bytes + SAMPLE_AT_AT, 4),
		.aside = (uint32_t)bc_get_le(bytes + ASIDE_AT, 4),
		.opened = (uint32_t)bc_get_le(bytes + OPENED_AT, 4),
	};
	memcpy(record->witness, bytes + WITNESS_AT, sizeof(record->witness));
	return !memcmp(bytes + RUN_ID_AT, header->conversion.run_id, BC_ID_SIZE) &&
	       record->counter % 2 == area && record->zone.length % BC_SECTOR == 0 &&
	       record->zone.length <= BC_ZONE_MAX;
}

static bool ranges_fit(const struct bc_record *record, const struct bc_header *header)
{
	uint64_t size = header->cleartext_size, start = record->zone.offset;
	uint64_t length = record->zone.length;

	if ((record->done_start | record->done_end | start | length) % bc_conversion_unit(header))
		return false;
	if (record->done_start > record->done_end || record->done_end > size || start > size ||
	    length > size - start)
		return false;
	return MAX(start, record->done_start) >= MIN(start + length, record->done_end);
}

const char *bc_record_check(const struct bc_record *record, const uint8_t *bytes,
			    const struct bc_header *header)
{
	bool shifts = bc_conversion_shifts(header);
	uint64_t head = bc_head_size(header);

	if (!bc_all_zero(bytes + RESERVED_AT, BC_RECORD_SAMPLES_AT - RESERVED_AT) ||
	    record->sample_at > BC_SAMPLE_AT_MAX || record->aside > 1 || record->opened > 1)
		return "a field is out of bounds";
	if (!ranges_fit(record, header))
		return "its ranges do not fit the data";
	if (record->aside && (!shifts || record->done_start < head))
		return "the head cannot be aside";
	if (shifts && record->zone.length &&
	    (header->conversion.operation == BC_ENCRYPT || !record->aside ||
	     record->zone.offset + record->zone.length > head))
		return "its zone is not converted in place";
	return NULL;
}
