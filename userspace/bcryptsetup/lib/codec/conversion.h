/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules for a header that is converting, and its records: format-spec/conversion.md. */
#ifndef BC_CODEC_CONVERSION_H
#define BC_CODEC_CONVERSION_H

#include "lib/codec/header.h"

#define BC_RECORD_AREA_SIZE ((size_t)94 * 4096)
#define BC_RECORD_SAMPLES_AT ((size_t)512)
#define BC_SAMPLE_SIZE ((size_t)8)
#define BC_SAMPLE_AT_MAX (BC_SECTOR - BC_SAMPLE_SIZE)
#define BC_ZONE_MAX ((BC_RECORD_AREA_SIZE - BC_RECORD_SAMPLES_AT) / BC_SAMPLE_SIZE * BC_SECTOR)

/* How far a conversion has got. The ranges are of the cleartext. */
struct bc_record {
	uint64_t counter;
	uint64_t done_start, done_end;
	struct bc_range zone;
	uint32_t sample_at;
	uint32_t aside;
	/* With a header file, these tie the record to the data device as it then was. */
	uint8_t witness[BC_DIGEST_SIZE];
	uint32_t opened;
};

/* Both checks return NULL, or the rule that is broken. This one takes any header. */
const char *bc_conversion_check(const struct bc_header *header);
const char *bc_record_check(const struct bc_record *record, const uint8_t *bytes,
			    const struct bc_header *header);

/* Whether the data moves, so that its first bytes, the "head", must be put aside meanwhile. */
bool bc_conversion_shifts(const struct bc_header *header);
uint64_t bc_head_size(const struct bc_header *header);
uint64_t bc_aside_offset(const struct bc_header *header);
/* The larger of the two forms' sectors. */
uint32_t bc_conversion_unit(const struct bc_header *header);

/* From the start of a band. */
uint64_t bc_record_offset(uint64_t counter);
size_t bc_record_size(const struct bc_record *record);
/* These two handle the first BC_RECORD_SAMPLES_AT bytes, less the MAC. */
void bc_record_encode(const struct bc_record *record, const struct bc_header *header,
		      uint8_t *bytes);
/* False if it cannot count, whatever its MAC: it is of another run, or does not fit @area. */
bool bc_record_decode(struct bc_record *record, const uint8_t *bytes,
		      const struct bc_header *header, unsigned int area);

#endif
