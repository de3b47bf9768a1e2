/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The boot sector of exFAT. */
#ifndef BC_MOUNT_EXFAT_H
#define BC_MOUNT_EXFAT_H

#include <stdbool.h>

/*
 * Restate the new exFAT file system at @path in 4096-byte sectors. Nothing but its boot region
 * changes. Before exfatprogs 1.2.3, mkfs.exfat always takes its device's sector size.
 */
int bc_exfat_widen_sectors(const char *path);

/* Whether it is marked as not unmounted cleanly. */
int bc_exfat_is_dirty(const char *path, bool *dirty);

#endif
