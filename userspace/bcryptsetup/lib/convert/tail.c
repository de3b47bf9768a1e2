// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/convert/tail.h"

#include <string.h>

#include "lib/codec/bytes.h"
#include "lib/volume/create.h"

static const char magic[16] = "dmbcrypt length";

static void encode(uint8_t note[BC_SECTOR], enum bc_note_kind kind, uint64_t length, uint64_t end)
{
	memset(note, 0, BC_SECTOR);
	memcpy(note, magic, sizeof(magic));
	bc_put_le(note + 16, 8, kind);
	bc_put_le(note + 24, 8, length);
	bc_put_le(note + 32, 8, end);
}

/* Note 0 is in band 3, and note 1 in band 2. */
static uint64_t note_offset(uint64_t end, unsigned int number)
{
	return end - number * BC_BAND_SIZE - BC_SECTOR;
}

int bc_tail_note(struct bc_device *device, enum bc_note_kind kind, uint64_t length, uint64_t end)
{
	uint8_t note[BC_SECTOR];
	int err = 0;

	encode(note, kind, length, end);
	if (!device->is_block)
		device->size = MAX(device->size, end);
	for (unsigned int i = 0; !err && i < 2; i++)
		err = bc_device_write(device, note, sizeof(note), note_offset(end, i)) ?:
			      bc_device_flush(device);
	return err;
}

static bool has_head_band(struct bc_device *device)
{
	uint8_t sector[BC_SECTOR];

	for (uint64_t offset = 0; offset < BC_BAND_PAIR; offset += BC_BAND_SIZE)
		if (bc_device_read(device, sector, sizeof(sector), offset) ||
		    bc_header_has_magic(sector))
			return true;
	return false;
}

bool bc_tail_read_note(struct bc_device *device, enum bc_note_kind kind, bool header_file,
		       uint64_t *length)
{
	uint64_t end = header_file ? BC_HEADER_FILE_SIZE : ROUND_DOWN(device->size, BC_BAND_SIZE);
	uint8_t found[BC_SECTOR], expected[BC_SECTOR];

	if (device->size < BC_HEADER_FILE_SIZE || (!header_file && has_head_band(device)))
		return false;
	/* Whatever was appended to a file since is data too. */
	if (kind == BC_NOTE_MAKING && !device->is_block && device->size != end)
		return false;
	for (unsigned int i = 0; i < 2; i++) {
		if (bc_device_read(device, found, sizeof(found), note_offset(end, i)))
			continue;
		*length = bc_get_le(found + 24, 8);
		encode(expected, kind, *length, end);
		if (!memcmp(found, expected, sizeof(found)) && *length <= end - BC_BAND_PAIR)
			return true;
	}
	return false;
}

/* Bytes @from to @to of both bands. */
static int overwrite(struct bc_device *device, uint64_t end, uint64_t from, uint64_t to)
{
	int err = 0;

	for (uint64_t band = end - BC_BAND_PAIR; !err && band < end; band += BC_BAND_SIZE)
		err = bc_fill_random(device, (struct bc_range){ band + from, to - from }, NULL);
	return err;
}

int bc_tail_clear_notes(struct bc_device *device, uint64_t end)
{
	return overwrite(device, end, BC_BAND_SIZE - BC_SECTOR, BC_BAND_SIZE);
}

int bc_tail_remove(struct bc_device *device, uint64_t length, uint64_t end)
{
	int err = bc_tail_note(device, BC_NOTE_REMOVING, length, end);

	/* The headers first: with one left and no locks, nobody could finish. */
	if (!err)
		err = overwrite(device, end, 0, BC_HEADER_SIZE);
	if (!err)
		err = overwrite(device, end, BC_HEADER_SIZE, BC_BAND_SIZE - BC_SECTOR);
	if (err)
		return err;
	if (device->is_block)
		return bc_tail_clear_notes(device, end);
	return bc_device_truncate(device, length) ?: bc_device_flush(device);
}
