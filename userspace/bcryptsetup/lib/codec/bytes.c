// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/codec/bytes.h"

#include <string.h>
#include <utf8proc.h>

bool bc_all_zero(const void *bytes, size_t size)
{
	const uint8_t *byte = bytes;
	uint8_t seen = 0;

	while (size--)
		seen |= *byte++;
	return !seen;
}

bool bc_is_utf8(const uint8_t *bytes, size_t size)
{
	while (size) {
		utf8proc_int32_t point;
		utf8proc_ssize_t used = utf8proc_iterate(bytes, (utf8proc_ssize_t)size, &point);

		if (used <= 0)
			return false;
		bytes += used;
		size -= (size_t)used;
	}
	return true;
}

bool bc_is_utf16(const uint8_t *bytes, size_t size)
{
	return size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
}

bool bc_get_text(char *text, const uint8_t *field, size_t size)
{
	size_t length = strnlen((const char *)field, size);

	memset(text, 0, size + 1);
	memcpy(text, field, length);
	return bc_is_utf8(field, length) && bc_all_zero(field + length, size - length);
}

void bc_put_text(uint8_t *field, size_t size, const char *text)
{
	memset(field, 0, size);
	memcpy(field, text, strnlen(text, size));
}
