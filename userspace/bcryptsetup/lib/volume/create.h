/* SPDX-License-Identifier: GPL-2.0-or-later */
/* New volumes, header files and swap headers. The caller has claimed the device, and asked. */
#ifndef BC_VOLUME_CREATE_H
#define BC_VOLUME_CREATE_H

#include "lib/volume/change.h"

struct bc_volume_plan {
	enum bc_kind kind;
	const char *uuid; /* NULL for a random one */
	const char *label; /* or NULL */
	/*
	 * Cipher, key, sector size, IVs, offset, size and discards. With integrity, the size is that
	 * of the whole area, and the volume is unfinished. NULL for keyless swap.
	 */
	const struct bc_layout *layout;
	bool adopted;
	struct bc_new_key *const *more_keys; /* besides the first; ends with NULL, or is NULL */
	struct bc_conversion conversion; /* that the volume starts in; or all zero */
};

/* Finds whatever bc_volume_create() would refuse on a device of @device_size bytes. */
int bc_volume_check_plan(const struct bc_volume_plan *plan, uint64_t device_size);

/*
 * Overwrites any old bands on @device and writes four new ones: the tail bands at its end, or all
 * in 4 MiB for a header file, which is cut to that size. @key is NULL for keyless swap. Unless
 * @volume is NULL it gets the result, unlocked.
 */
int bc_volume_create(struct bc_volume **volume, struct bc_device *device,
		     const struct bc_volume_plan *plan, struct bc_new_key *key);

/* Overwrites the bands of a volume that has one within @range, made when @device had @old_size. */
int bc_volume_obliterate(struct bc_device *device, uint64_t old_size, struct bc_range range);

/* Random bytes over @range, flushed. With a @step, it reports progress, and can be cancelled. */
int bc_fill_random(struct bc_device *device, struct bc_range range, const char *step);

/* bc_suite_parse(), with the fault as an error. */
int bc_suite_from_text(struct bc_suite *suite, const char *cipher, size_t key_size);

#endif
