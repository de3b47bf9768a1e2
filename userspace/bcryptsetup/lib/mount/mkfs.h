/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Making a file system in a new volume, with or without root. */
#ifndef BC_MOUNT_MKFS_H
#define BC_MOUNT_MKFS_H

#include "lib/cipher/layout.h"
#include "lib/device/device.h"

#define BC_MKFS_TYPES "ext4|exfat|vfat"
#define BC_MKFS_EXFAT_MIN (3 * BC_MIB)

/* Whether bc_mkfs() can work here. It looks at no key, only at its size. Writes nothing. */
int bc_mkfs_check(const char *type, const struct bc_layout *layout);

/*
 * Open the volume on the claimed @device, make the file system, and close it. That ends the lock on
 * the metadata. Blocks are 4096 bytes, so that it mounts in any enclosure, and the root folder
 * belongs to the invoking user.
 */
int bc_mkfs(const char *type, struct bc_device *device, const struct bc_layout *layout);

#endif
