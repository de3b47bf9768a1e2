// SPDX-License-Identifier: GPL-2.0-or-later
/* A conversion's record, which `dump` reads without a key. The first byte picks the header. */
#include "fuzz.h"
#include "lib/convert/converter.h"

#define SIZE (3 * BC_MIB)

static void check_segments(struct bc_volume *volume, const struct bc_record *record)
{
	struct bc_converter converter = { .volume = volume };
	struct bc_segments segments;
	uint64_t end = 0;

	converter.layout.size = SIZE;
	converter.layout.offset = volume->header.data_offset;
	converter.layout.conversion.operation = volume->header.conversion.operation;
	segments = bc_converter_segments(&converter, record);
	bc_segments_overlay(&segments, bc_converter_new_form(&converter, record->zone));
	for (unsigned int i = 0; i < segments.count; i++) {
		const struct bc_segment *segment = &segments.list[i];

		REQUIRE(segment->start == end && segment->size);
		REQUIRE(segment->offset + segment->size <=
			volume->header.volume_size - BC_BAND_PAIR);
		end += segment->size;
	}
	REQUIRE(end == SIZE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t bytes[BC_RECORD_SAMPLES_AT], again[BC_RECORD_SAMPLES_AT];
	static struct bc_volume volume;
	struct bc_header *header = &volume.header;
	struct bc_record record;

	if (!size)
		return 0;
	header->conversion.operation = BC_ENCRYPT + data[0] % 3;
	header->kind = data[0] & 4 ? BC_KIND_HEADER_FILE : BC_KIND_ATTACHED;
	header->sector_size = data[0] & 8 ? 4096 : 512;
	header->data_offset = data[0] & 4 ? 0 : BC_BAND_PAIR;
	header->cleartext_size = SIZE;
	header->volume_size = SIZE + 3 * BC_BAND_PAIR;
	fuzz_fill(bytes + 48, sizeof(bytes) - 48, data + 1, size - 1);
	if (!bc_record_decode(&record, bytes, header, 0) || bc_record_check(&record, bytes, header))
		return 0;
	REQUIRE(bc_record_size(&record) <= BC_RECORD_AREA_SIZE);
	check_segments(&volume, &record);
	bc_record_encode(&record, header, again);
	REQUIRE(!memcmp(again, bytes, sizeof(bytes)));
	return 0;
}
