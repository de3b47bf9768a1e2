// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A token record, which is read before anything is authenticated. The input is its slot, its profile
 * and its body. What is valid has one encoding.
 */
#include <openssl/sha.h>

#include "fuzz.h"
#include "lib/codec/bytes.h"
#include "lib/codec/token_record.h"

enum {
	CHECKSUM_AT = 8,
	SLOT_AT = 24,
	SIZE_AT = 26
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t bytes[BC_TOKEN_RECORD_MAX] = "bcrtoken", again[BC_TOKEN_RECORD_MAX];
	static struct bc_token_record record;
	size_t whole = BC_TOKEN_RECORD_HEAD + size - 2;
	uint8_t sum[BC_SHA256_SIZE];

	if (size < 2)
		return 0;
	memcpy(bytes + SLOT_AT, data, 2);
	bc_put_le(bytes + SIZE_AT, 2, MIN(size - 2, UINT16_MAX));
	fuzz_fill(bytes + BC_TOKEN_RECORD_HEAD, sizeof(bytes) - BC_TOKEN_RECORD_HEAD, data + 2,
		  size - 2);
	SHA256(bytes + SLOT_AT, MIN(whole, sizeof(bytes)) - SLOT_AT, sum);
	memcpy(bytes + CHECKSUM_AT, sum, SLOT_AT - CHECKSUM_AT);
	REQUIRE(bc_token_record_size(bytes) == (whole <= sizeof(bytes) ? whole : 0));
	if (bc_token_record_decode(&record, bytes))
		return 0;
	REQUIRE(bc_token_record_encode(&record, again) == whole && !memcmp(again, bytes, whole));
	/* Nothing that would make it another kind of URL, or act on a terminal. */
	for (const char *at = record.tang.url; *at; at++)
		REQUIRE(*at > ' ' && *at < 127 && !strchr("@?#\\", *at));
	return 0;
}
