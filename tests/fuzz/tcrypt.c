// SPDX-License-Identifier: GPL-2.0-or-later
/* A decrypted TrueCrypt or VeraCrypt header, with its two checksums put right. */
#include "fuzz.h"
#include "lib/foreign/tcrypt_header.h"

#define KEYS_CRC_AT 8
#define HEADER_CRC_AT 188

static void put_crc(uint8_t *field, const uint8_t *bytes, size_t size)
{
	uint32_t state = UINT32_MAX;

	for (size_t i = 0; i < size; i++)
		state = bc_tcrypt_crc_step(state, bytes[i]);
	for (int i = 0; i < 4; i++)
		field[i] = (uint8_t)(~state >> (24 - 8 * i));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t bytes[BC_TCRYPT_HEADER_SIZE];
	struct bc_tcrypt_header header;

	fuzz_fill(bytes, sizeof(bytes), data, size);
	put_crc(bytes + KEYS_CRC_AT, bytes + BC_TCRYPT_KEY_OFFSET,
		sizeof(bytes) - BC_TCRYPT_KEY_OFFSET);
	put_crc(bytes + HEADER_CRC_AT, bytes, HEADER_CRC_AT);
	if (bc_tcrypt_header_parse(&header, bytes) && !header.obstacle)
		REQUIRE(header.offset && header.offset + header.size > header.offset &&
			(header.offset | header.size) % BC_SECTOR == 0);
	return 0;
}
