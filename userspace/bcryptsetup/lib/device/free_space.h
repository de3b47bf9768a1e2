/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a file's own file system has room for it. Block devices always have. */
#ifndef BC_DEVICE_FREE_SPACE_H
#define BC_DEVICE_FREE_SPACE_H

#include "lib/device/device.h"

#define BC_FAT_FILE_MAX UINT32_MAX

/* How many more bytes this user can store beside @file; UINT64_MAX if there is no telling. */
uint64_t bc_room_beside(const struct bc_device *file);

/* How much more space @file would take without its holes. */
uint64_t bc_room_for_holes(const struct bc_device *file);

/*
 * Warn if the holes in @file outgrow that. A write that fills the disk may be short, and the loop
 * driver counts that as done: with direct I/O, and in Linux 6.12 without it too.
 */
void bc_room_warn_of_holes(const struct bc_device *file);

#endif
