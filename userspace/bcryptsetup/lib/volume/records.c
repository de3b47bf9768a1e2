// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/volume/records.h"

#include <stdlib.h>
#include <string.h>

#include <openssl/crypto.h>

#include "lib/volume/internal.h"

#define BLOCK ((size_t)4096)
#define AREAS 2

static uint64_t place_of(const struct bc_volume *volume, unsigned int band, uint64_t counter)
{
	return volume->access.window.offset + bc_band_offset(&volume->header, band) +
	       bc_record_offset(counter);
}

static size_t stored_size(const struct bc_record *record)
{
	return ROUND_UP(bc_record_size(record), BLOCK);
}

/* An area that cannot be read has no record. */
static bool read_fields(const struct bc_volume *volume, unsigned int band, unsigned int area,
			struct bc_record *record, uint8_t *bytes)
{
	return !bc_device_read(volume->device, bytes, BC_RECORD_SAMPLES_AT,
			       place_of(volume, band, area)) &&
	       bc_record_decode(record, bytes, &volume->header, area);
}

/* 1 if the area has a record that counts. */
static int read_area(const struct bc_volume *volume, unsigned int band, unsigned int area,
		     struct bc_record *record, uint8_t *bytes)
{
	uint8_t mac[BC_MAC_SIZE];
	size_t size;
	int err;

	if (!read_fields(volume, band, area, record, bytes))
		return 0;
	size = bc_record_size(record);
	if (bc_device_read(volume->device, bytes, size, place_of(volume, band, area)) ||
	    !bc_record_decode(record, bytes, &volume->header, area) ||
	    bc_record_size(record) != size)
		return 0;
	err = bc_master_sign_record(&volume->keys->master, &volume->header, bytes, size, mac);
	return err ?: !CRYPTO_memcmp(mac, bytes, sizeof(mac));
}

int bc_volume_read_record(const struct bc_volume *volume, struct bc_record *current, uint8_t *bytes,
			  bool *everywhere)
{
	unsigned int first = bc_first_band(&volume->header), copies = 0;
	uint8_t *scratch = bc_device_buffer(BC_RECORD_AREA_SIZE);
	int result = scratch ? 0 : -ENOMEM;

	for (unsigned int i = first * AREAS; result >= 0 && i < BC_BANDS * AREAS; i++) {
		struct bc_record record;

		result = read_area(volume, i / AREAS, i % AREAS, &record, scratch);
		if (result > 0 && (!copies || record.counter > current->counter)) {
			*current = record;
			memcpy(bytes, scratch, bc_record_size(&record));
			copies = 1;
		} else if (result > 0) {
			copies += !memcmp(bytes, scratch, BC_MAC_SIZE);
		}
	}
	free(scratch);
	*everywhere = copies == BC_BANDS - first;
	return result < 0 ? result : copies > 0;
}

uint64_t bc_volume_peek_progress(const struct bc_volume *volume)
{
	const struct bc_header *header = &volume->header;
	uint8_t bytes[BC_RECORD_SAMPLES_AT];
	struct bc_record record;
	uint64_t done = 0;

	for (unsigned int i = bc_first_band(header) * AREAS; i < BC_BANDS * AREAS; i++)
		if (read_fields(volume, i / AREAS, i % AREAS, &record, bytes) &&
		    !bc_record_check(&record, bytes, header))
			done = MAX(done, record.done_end - record.done_start);
	return done;
}

int bc_volume_write_record(const struct bc_volume *volume, const struct bc_record *record,
			   uint8_t *bytes, unsigned int *copies)
{
	const struct bc_header *header = &volume->header;
	size_t size = bc_record_size(record);
	struct bc_failure failure = { 0 };
	unsigned int written = 0;
	const char *fault;
	int err;

	*copies = 0;
	bc_record_encode(record, header, bytes);
	/* The last defence against writing a record that no reader would take. */
	fault = bc_record_check(record, bytes, header);
	if (fault)
		return bc_fail(-EINVAL, "%s: the next record would be invalid: %s",
			       volume->device->path, fault);
	memset(bytes + size, 0, stored_size(record) - size);
	err = bc_master_sign_record(&volume->keys->master, header, bytes, size, bytes);
	for (unsigned int band = bc_first_band(header); !err && band < BC_BANDS; band++) {
		int result = bc_device_write(volume->device, bytes, stored_size(record),
					     place_of(volume, band, record->counter));

		written += !result;
		if (result)
			failure = bc_failure_save(bc_fail(result, "%s, which is in band %u",
							  bc_error_message(), band));
	}
	if (!err)
		err = bc_device_flush(volume->device);
	if (err)
		return err;
	*copies = written;
	return bc_failure_restore(&failure);
}

int bc_volume_spread_record(const struct bc_volume *volume)
{
	struct bc_record record;
	unsigned int copies;
	bool everywhere;
	uint8_t *bytes;
	int result;

	if (!bc_header_is_converting(&volume->header))
		return 0;
	bytes = bc_device_buffer(BC_RECORD_AREA_SIZE);
	result = bytes ? bc_volume_read_record(volume, &record, bytes, &everywhere) : -ENOMEM;
	/* A process that was killed may have left it everywhere, but only in a cache. */
	if (result > 0)
		result = everywhere ? bc_device_flush(volume->device) :
				      bc_volume_write_record(volume, &record, bytes, &copies);
	free(bytes);
	return result;
}
