/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One range of a conversion: reading and converting it on all cores, and writing it. */
#ifndef BC_CONVERT_ZONE_H
#define BC_CONVERT_ZONE_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"
#include "lib/convert/converter.h"

#define BC_ZONE_THREADS_MAX 15

struct bc_zone {
	const struct bc_converter *converter;
	struct bc_segment from, to; /* the same cleartext */
	bool is_read; /* @bytes hold the old form already */
	uint8_t *bytes; /* the new form, once it is prepared */
	uint8_t *record; /* with the samples, if it is converted in place */
	uint32_t sample_at;

	size_t room;
	_Atomic size_t taken;
	atomic_bool ambiguous; /* some sample is the same in both forms */
	atomic_flag failed;
	struct bc_failure failure;
	pthread_t threads[BC_ZONE_THREADS_MAX];
	size_t thread_count;
};

/* With @room bytes. Release it after a failure too; all zero will do. */
int bc_zone_init(struct bc_zone *zone, const struct bc_converter *converter, size_t room);
void bc_zone_release(struct bc_zone *zone);

static inline bool bc_zone_is_in_place(const struct bc_zone *zone)
{
	return zone->from.offset == zone->to.offset;
}

/* Other threads start to prepare it. The second call joins in, and must follow. */
void bc_zone_begin(struct bc_zone *zone);
int bc_zone_complete(struct bc_zone *zone);
/* Writes the new form, and flushes. */
int bc_zone_write(const struct bc_zone *zone);

/* bc_device_read(), but a failure names the first bad sector. */
int bc_zone_read(struct bc_device *device, uint8_t *bytes, size_t size, uint64_t offset);

#endif
