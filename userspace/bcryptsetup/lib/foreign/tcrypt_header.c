// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/tcrypt_header.h"

#include <string.h>

/* Offsets of the big-endian fields. */
enum {
	VERSION = 4,
	KEYS_CRC = 8,
	HIDDEN_SIZE = 28,
	VOLUME_SIZE = 36,
	DATA_OFFSET = 44,
	ENCRYPTED_SIZE = 52,
	FLAGS = 60,
	HEADER_CRC = 188,
};

#define FLAG_SYSTEM 1u
#define FLAG_IN_PLACE 2u
#define HEADER_AREA (128 * BC_KIB)
#define SIZE_LIMIT (1ull << 62)

static uint64_t field(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | bytes[i];
	return value;
}

/* With no table and no branch, because keys pass through it. */
uint32_t bc_tcrypt_crc_step(uint32_t state, uint8_t byte)
{
	state ^= byte;
	for (int bit = 0; bit < 8; bit++)
		state = state >> 1 ^ (0xedb88320 & -(state & 1));
	return state;
}

static uint32_t crc(const uint8_t *bytes, size_t size)
{
	uint32_t state = UINT32_MAX;

	for (size_t i = 0; i < size; i++)
		state = bc_tcrypt_crc_step(state, bytes[i]);
	return ~state;
}

static const char *find_obstacle(const struct bc_tcrypt_header *header, const uint8_t *bytes)
{
	uint64_t version = field(bytes + VERSION, 2), flags = field(bytes + FLAGS, 4);
	uint64_t hidden_size = field(bytes + HIDDEN_SIZE, 8);

	if (header->old)
		return "a header from before TrueCrypt 6";
	if (version > 5)
		return "a header of a later version";
	if (flags & FLAG_SYSTEM)
		return "system encryption";
	if (flags & ~(uint64_t)FLAG_IN_PLACE)
		return "an unknown flag";
	if (field(bytes + ENCRYPTED_SIZE, 8) != header->size)
		return "an encryption or decryption under way";
	if (!header->size || (header->offset | header->size) % BC_SECTOR ||
	    header->offset < HEADER_AREA || MAX(header->offset, header->size) > SIZE_LIMIT ||
	    (hidden_size && hidden_size != header->size))
		return "an impossible offset or size";
	return NULL;
}

bool bc_tcrypt_header_parse(struct bc_tcrypt_header *header,
			    const uint8_t bytes[BC_TCRYPT_HEADER_SIZE])
{
	header->veracrypt = !memcmp(bytes, "VERA", 4);
	if (!header->veracrypt && memcmp(bytes, "TRUE", 4) != 0)
		return false;
	if (field(bytes + KEYS_CRC, 4) !=
	    crc(bytes + BC_TCRYPT_KEY_OFFSET, BC_TCRYPT_HEADER_SIZE - BC_TCRYPT_KEY_OFFSET))
		return false;
	header->old = field(bytes + VERSION, 2) < 4;
	if (!header->old && field(bytes + HEADER_CRC, 4) != crc(bytes, HEADER_CRC))
		return false;
	header->offset = field(bytes + DATA_OFFSET, 8);
	header->size = field(bytes + VOLUME_SIZE, 8);
	header->obstacle = find_obstacle(header, bytes);
	return true;
}
