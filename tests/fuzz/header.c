// SPDX-License-Identifier: GPL-2.0-or-later
/* The header's codec and rules. What is valid has one encoding, and keeps its data off its bands. */
#include <openssl/sha.h>

#include "fuzz.h"
#include "lib/codec/bytes.h"
#include "lib/codec/header.h"

static void check_geometry(const struct bc_header *header)
{
	REQUIRE(bc_data_end(header) > header->data_offset);
	if (header->kind == BC_KIND_HEADER_FILE || header->backup)
		return;
	for (unsigned int i = 0; i < BC_BANDS; i++) {
		uint64_t band = bc_band_offset(header, i);

		REQUIRE(band + BC_BAND_SIZE <= header->data_offset || band >= bc_data_end(header));
	}
	for (size_t i = 0; i < BC_WIPES; i++)
		REQUIRE(!header->wipes[i].length || header->wipes[i].offset >= bc_data_end(header));
}

static void check_suite(const struct bc_suite *suite)
{
	char name[BC_SUITE_NAME_SIZE];
	struct bc_suite again;

	bc_suite_name(suite, name);
	REQUIRE(!bc_suite_parse(&again, name, suite->key_size));
	REQUIRE(!memcmp(&again, suite, sizeof(again)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t bytes[BC_HEADER_SIZE], again[BC_HEADER_SIZE];
	static struct bc_header header;
	const char *fault;

	fuzz_fill(bytes, sizeof(bytes), data, size);
	SHA256(bytes + BC_HEADER_MAC_AT, sizeof(bytes) - BC_HEADER_MAC_AT,
	       bytes + BC_HEADER_SHARED_AT);
	if (bc_header_decode(&header, bytes, bc_get_le(bytes + 8, 8) & INT64_MAX, &fault) !=
	    BC_HEADER_VALID)
		return 0;
	check_geometry(&header);
	if (header.kind != BC_KIND_SWAP)
		check_suite(&header.suite);
	bc_header_encode(&header, again);
	REQUIRE(bc_header_is_relaxed(&header) || !memcmp(again, bytes, sizeof(bytes)));
	return 0;
}
