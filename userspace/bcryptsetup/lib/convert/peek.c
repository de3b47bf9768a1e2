// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/convert/peek.h"

#include <stdlib.h>
#include <string.h>

#include "lib/cipher/key_test.h"
#include "lib/convert/zone.h"

#define PATTERN_SIZE ((size_t)4096)

static int read_start(const struct bc_layout *layout, struct bc_device *data, uint8_t *bytes,
		      size_t size)
{
	struct bc_cipher *cipher;
	int err = bc_cipher_new(&cipher, layout);

	if (!err)
		err = bc_layout_read(layout, data, bytes, size, 0);
	/* Name the bad sector, as the conversion itself would. */
	if (err == -EIO && !layout->conversion.segments.count)
		err = bc_zone_read(data, bytes, size, layout->offset);
	if (!err)
		err = bc_cipher_crypt(cipher, BCRYPT_DECRYPT, bytes, bytes, size, 0);
	bc_cipher_free(cipher);
	return err;
}

int bc_peek_is_patterned(const struct bc_layout *layout, struct bc_device *data)
{
	size_t size = MIN(layout->size, PATTERN_SIZE);
	uint8_t bytes[PATTERN_SIZE];
	int result;

	if (bc_layout_segments(layout).list[0].form != BC_FORM_PLAIN)
		result = bc_cipher_key_fits(layout, data);
	else
		result = read_start(layout, data, bytes, size) ?:
								 bc_bytes_are_patterned(bytes, size);
	/* Name the bad sector, as the conversion itself would. */
	if (result == -EIO)
		result = read_start(layout, data, bytes, size) ?: result;
	explicit_bzero(bytes, sizeof(bytes));
	return result;
}

int bc_peek_file_system(const struct bc_layout *layout, struct bc_device *data,
			struct bc_file_system *found, bool *nested)
{
	size_t size = MIN(layout->size, BC_BAND_PAIR);
	uint8_t *bytes = bc_device_buffer(BC_BAND_PAIR);
	struct bc_device *copy = NULL;
	int err;

	*found = (struct bc_file_system){ 0 };
	if (!bytes)
		return -ENOMEM;
	err = read_start(layout, data, bytes, size);
	if (nested)
		*nested = !err &&
			  (bc_header_has_magic(bytes) || bc_header_has_magic(bytes + BC_BAND_SIZE));
	/* libblkid goes by the size too. The rest of this file is a hole. */
	if (!err)
		err = bc_device_open_memory(&copy, "bcrypt-start", layout->size);
	if (!err)
		err = bc_device_write(copy, bytes, size, 0) ?: bc_file_system_find(copy, found);
	bc_device_close(copy);
	explicit_bzero(bytes, size);
	free(bytes);
	return err;
}
