/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Little-endian integers and text fields at any alignment. */
#ifndef BC_CODEC_BYTES_H
#define BC_CODEC_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline uint64_t bc_get_le(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | bytes[size];
	return value;
}

static inline void bc_put_le(uint8_t *bytes, size_t size, uint64_t value)
{
	for (size_t i = 0; i < size; i++, value >>= 8)
		bytes[i] = (uint8_t)value;
}

/* Takes the same time whatever the bytes are. */
bool bc_all_zero(const void *bytes, size_t size);

bool bc_is_utf8(const uint8_t *bytes, size_t size);
/* By its byte order mark, which Windows writes. */
bool bc_is_utf16(const uint8_t *bytes, size_t size);

/* Copies a text field to @text, which has room for @size + 1. False if it is malformed. */
bool bc_get_text(char *text, const uint8_t *field, size_t size);
void bc_put_text(uint8_t *field, size_t size, const char *text);

#endif
