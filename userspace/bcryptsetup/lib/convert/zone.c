// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/convert/zone.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/process.h"

#define CACHED_CHUNK (256 * BC_KIB) /* stays in a core's cache from the read to the last sample */
#define DIRECT_CHUNK BC_MIB
#define SLICE (32 * BC_KIB)
#define HOLE ((size_t)4096)
#define STACK_SIZE (512 * BC_KIB)

int bc_zone_init(struct bc_zone *zone, const struct bc_converter *converter, size_t room)
{
	*zone = (struct bc_zone){ .converter = converter, .room = room };
	zone->bytes = bc_device_buffer(room);
	zone->record = bc_device_buffer(BC_RECORD_AREA_SIZE);
	return zone->bytes && zone->record ? 0 : -ENOMEM;
}

void bc_zone_release(struct bc_zone *zone)
{
	if (zone->bytes)
		explicit_bzero(zone->bytes, zone->room);
	free(zone->bytes);
	free(zone->record);
	*zone = (struct bc_zone){ 0 };
}

int bc_zone_read(struct bc_device *device, uint8_t *bytes, size_t size, uint64_t offset)
{
	size_t sector = MAX(device->block_size, BC_SECTOR);
	int err = bc_device_read(device, bytes, size, offset);

	if (err != -EIO && err != -ENODATA && err != -EILSEQ)
		return err;
	err = bc_device_check_length(device);
	if (err)
		return err;
	for (size_t at = 0; at < size; at += sector) {
		err = bc_device_read(device, bytes + at, MIN(sector, size - at), offset + at);
		if (err && offset + at >= device->size)
			return err;
		if (err)
			return bc_fail(-EIO,
				       "%s has a bad sector at byte %" PRIu64
				       "; copy it to a sound "
				       "device, or give those %zu bytes up by overwriting them",
				       device->path, offset + at, sector);
	}
	return 0;
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

static uint8_t *samples_from(const struct bc_zone *zone, size_t at)
{
	return zone->record + BC_RECORD_SAMPLES_AT + at / BC_SECTOR * BC_SAMPLE_SIZE;
}

static void take_samples(const struct bc_zone *zone, size_t at, size_t size)
{
	for (size_t piece = at; piece < at + size; piece += BC_SECTOR)
		memcpy(samples_from(zone, piece), zone->bytes + piece + zone->sample_at,
		       BC_SAMPLE_SIZE);
}

static int transcode(const struct bc_zone *zone, enum bc_form from, enum bc_form to, size_t at,
		     size_t size)
{
	const struct bc_cipher *cipher = zone->converter->cipher;
	uint64_t position = zone->to.start + at;
	uint8_t *bytes = zone->bytes + at;
	int err = bc_cipher_crypt_as(cipher, from, BCRYPT_DECRYPT, bytes, bytes, size, position);

	return err ?: bc_cipher_crypt_as(cipher, to, BCRYPT_ENCRYPT, bytes, bytes, size, position);
}

static bool is_hole(const struct bc_zone *zone, size_t at, size_t size)
{
	return zone->converter->keep_holes && is_zero(zone->bytes + at, size);
}

static int convert_slice(struct bc_zone *zone, size_t at, size_t size)
{
	int err;

	take_samples(zone, at, size);
	if (is_hole(zone, at, size))
		return 0;
	err = transcode(zone, zone->from.form, zone->to.form, at, size);
	for (size_t piece = at; bc_zone_is_in_place(zone) && piece < at + size; piece += BC_SECTOR)
		if (!memcmp(samples_from(zone, piece), zone->bytes + piece + zone->sample_at,
			    BC_SAMPLE_SIZE))
			zone->ambiguous = true;
	/* A record must never hold cleartext. */
	if (zone->to.form != BC_FORM_PLAIN)
		take_samples(zone, at, size);
	return err;
}

static int convert_chunk(struct bc_zone *zone, size_t at, size_t size)
{
	size_t end = at + size, slice = zone->converter->keep_holes ? HOLE : SLICE;
	int err = 0;

	if (!zone->is_read)
		err = bc_zone_read(zone->converter->data, zone->bytes + at, size,
				   zone->from.offset + at);
	for (; !err && at < end; at += slice)
		err = convert_slice(zone, at, MIN(slice, end - at));
	return err;
}

static size_t chunk_size(const struct bc_zone *zone)
{
	return zone->converter->data->is_block ? DIRECT_CHUNK : CACHED_CHUNK;
}

static void *work(void *argument)
{
	struct bc_zone *zone = argument;
	size_t chunk = chunk_size(zone), size = zone->to.size, at;
	int err = 0;

	while (!err && (at = atomic_fetch_add(&zone->taken, chunk)) < size)
		err = convert_chunk(zone, at, MIN(chunk, size - at));
	if (err) {
		zone->taken = size;
		if (!atomic_flag_test_and_set(&zone->failed))
			zone->failure = bc_failure_save(err);
	}
	return NULL;
}

/* The caller is busy writing the last zone, which takes a core unless it waits for a device. */
static size_t count_threads(const struct bc_zone *zone)
{
	size_t cpus = BC_ZONE_THREADS_MAX;
	cpu_set_t set;

	if (!sched_getaffinity(0, sizeof(set), &set))
		cpus = MIN((size_t)CPU_COUNT(&set), cpus);
	if (cpus > 1 && !zone->converter->data->is_block)
		cpus--;
	return MIN(cpus, ROUND_UP(zone->to.size, chunk_size(zone)) / chunk_size(zone));
}

static void start_pass(struct bc_zone *zone)
{
	size_t wanted = count_threads(zone);
	pthread_attr_t attributes;
	sigset_t before;

	zone->taken = 0;
	zone->ambiguous = false;
	zone->failure.err = 0;
	atomic_flag_clear(&zone->failed);
	zone->thread_count = 0;
	if (pthread_attr_init(&attributes))
		return;
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	/* Signals are for the caller's thread, which knows when it is safe to stop. */
	before = bc_signals_hold_all();
	/* If a thread cannot be started, the others do its share. */
	while (zone->thread_count < wanted &&
	       !pthread_create(&zone->threads[zone->thread_count], &attributes, work, zone))
		zone->thread_count++;
	bc_signals_release(&before);
	pthread_attr_destroy(&attributes);
}

static int end_pass(struct bc_zone *zone)
{
	work(zone);
	while (zone->thread_count)
		pthread_join(zone->threads[--zone->thread_count], NULL);
	return bc_failure_restore(&zone->failure);
}

void bc_zone_begin(struct bc_zone *zone)
{
	zone->sample_at = BC_SAMPLE_AT_MAX;
	start_pass(zone);
}

static int undo(const struct bc_zone *zone)
{
	int err = 0;

	for (size_t at = 0; !err && at < zone->to.size; at += HOLE) {
		size_t size = MIN(HOLE, zone->to.size - at);

		/* Of zeros in the clear, only the sample tells whether they were a hole. */
		if (!is_hole(zone, at, size) || !is_zero(samples_from(zone, at), BC_SAMPLE_SIZE))
			err = transcode(zone, zone->to.form, zone->from.form, at, size);
	}
	return err;
}

int bc_zone_complete(struct bc_zone *zone)
{
	int err = end_pass(zone);

	/* By chance that is one piece in 2^64, but whoever knows the key can arrange it. */
	while (!err && zone->ambiguous) {
		if (!zone->sample_at)
			return bc_fail(-EINVAL,
				       "%s: the data near byte %" PRIu64
				       " looks the same before and "
				       "after, so a power cut could not be recovered from",
				       zone->converter->data->path, zone->from.offset);
		err = undo(zone);
		if (err)
			return err;
		zone->is_read = true;
		zone->sample_at -= BC_SAMPLE_SIZE;
		start_pass(zone);
		err = end_pass(zone);
	}
	return err;
}

static int write_run(const struct bc_zone *zone, size_t at, size_t size, bool hole)
{
	struct bc_device *data = zone->converter->data;

	if (!hole)
		return bc_device_write(data, zone->bytes + at, size, zone->to.offset + at);
	if (bc_zone_is_in_place(zone) && zone->to.form != BC_FORM_PLAIN)
		return 0;
	return bc_device_clear(data, size, zone->to.offset + at);
}

int bc_zone_write(const struct bc_zone *zone)
{
	size_t size = zone->to.size;
	int err = 0;

	for (size_t at = 0, end = 0; !err && at < size; at = end) {
		bool hole = is_hole(zone, at, MIN(HOLE, size - at));

		while (end < size && is_hole(zone, end, MIN(HOLE, size - end)) == hole)
			end = MIN(end + HOLE, size);
		err = write_run(zone, at, end - at, hole);
	}
	return err ?: bc_device_flush(zone->converter->data);
}
