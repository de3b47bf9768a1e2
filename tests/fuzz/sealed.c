// SPDX-License-Identifier: GPL-2.0-or-later
/* The slot table. The first byte picks the header that it is read for. */
#include "fuzz.h"
#include "lib/codec/slots.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t bytes[BC_SEALED_SIZE], again[BC_SEALED_SIZE];
	static struct bc_header header = { .suite.key_size = 32, .profiles[0].algorithm = 1 };
	static struct bc_sealed sealed;

	if (!size)
		return 0;
	header.compatible = (data[0] & 1) | (data[0] & 4 ? BC_COMPATIBLE_CARRIED : 0);
	header.compatible |= data[0] & 16 ? BC_COMPATIBLE_TOKENS : 0;
	header.conversion.step = data[0] & 8 ? BC_STEP_MOVING : 0;
	header.conversion.new_suite.key_size = 64;
	header.state = data[0] & 2 ? BC_STATE_DESTROYED : BC_STATE_LIVE;
	fuzz_fill(bytes, sizeof(bytes), data + 1, size - 1);
	if (bc_sealed_decode(&sealed, bytes, &header))
		return 0;
	for (int i = 0; i < BC_SLOTS; i++)
		REQUIRE(!sealed.slots[i].kind ||
			(sealed.slots[i].position < BC_LOCKS &&
			 bc_slot_at(&sealed, sealed.slots[i].position) == i));
	REQUIRE(bc_header_is_relaxed(&header) ||
		!((bc_slots_features(&sealed) ^ header.compatible) & BC_COMPATIBLE_TOKENS));
	bc_sealed_encode(&sealed, again);
	REQUIRE(bc_header_is_relaxed(&header) || !memcmp(again, bytes, sizeof(bytes)));
	return 0;
}
