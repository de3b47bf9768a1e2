/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Holding the I/O to one range of an open volume, its "window", while that is re-encrypted.
 *
 * Device-mapper can suspend only a whole device. So a hidden second one, the "hold", maps all of the
 * volume, and the volume's own table sends just the window through it. Suspending the hold then
 * stops that range alone. The hold goes by itself once nothing uses it.
 */
#ifndef BC_BACKENDS_DM_HOLD_H
#define BC_BACKENDS_DM_HOLD_H

#include "lib/backends/dm/segment_table.h"

#define BC_HOLD_TYPE "hold"

struct bc_hold {
	const struct bc_mapping *mapping;
	char name[BC_NAME_MAX];
	int fd, mapping_fd; /* they keep both devices from going */
	bool inherited; /* from a process that died or failed; its window is still in force */
	struct bc_dm_forms forms;
	struct bc_dm_segment_table *table;
};

/*
 * Takes the keys of @layout, which must outlast it. @done bytes are in the second form. Fails unless
 * the mapping agrees with both. End it after a failure too.
 */
int bc_hold_begin(struct bc_hold *hold, const struct bc_mapping *mapping,
		  const struct bc_layout *layout, uint64_t done);
/* Makes the hold with those @segments, unless it is inherited. */
int bc_hold_create(struct bc_hold *hold, const struct bc_segments *segments);
/* Gives the volume those @segments, but for the window, which may be empty. No I/O may be held. */
int bc_hold_route(struct bc_hold *hold, struct bc_segments segments, uint64_t start, uint64_t size);
/* The segments that the hold will have once its I/O is released. */
int bc_hold_prepare(struct bc_hold *hold, const struct bc_segments *segments);
void bc_hold_end(struct bc_hold *hold);

/* For the back end. If the table @dm has a window, this replaces it with the hold's. */
int bc_hold_look_through(const struct bc_mapping *mapping, struct bc_dm_device *dm);
bool bc_hold_is_holding(const struct bc_mapping *mapping);
/* If so, gives the hold @error_table, so that what waits there fails. */
int bc_hold_fail_io(const struct bc_mapping *mapping, const struct bc_dm_table *error_table);
/* Waits a moment for a hold that has lost its last user to go. */
void bc_hold_await_removal(const struct bc_mapping *mapping);

#endif
