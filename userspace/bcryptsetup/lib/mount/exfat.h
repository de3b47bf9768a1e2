/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What mkfs.exfat cannot be told before exfatprogs 1.2.3: it takes its device's sector size. */
#ifndef BC_MOUNT_EXFAT_H
#define BC_MOUNT_EXFAT_H

/* Restate the new exFAT file system at @path in 4096-byte sectors. Nothing but its boot region changes. */
int bc_exfat_widen_sectors(const char *path);

#endif
