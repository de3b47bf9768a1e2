/* SPDX-License-Identifier: GPL-2.0-or-later */
/* File systems that are mounted on open volumes, by the kernel or by a FUSE driver. */
#ifndef BC_MAPPING_MOUNTED_H
#define BC_MAPPING_MOUNTED_H

#include "lib/mapping/mapping.h"

/* Where @mapping is mounted. False if it is not. */
bool bc_mount_find(const struct bc_mapping *mapping, char directory[PATH_MAX]);
/* What is mounted, topmost, at the canonical path @directory. False if nothing is. */
bool bc_mount_source(const char *directory, char source[PATH_MAX]);
/* -EBUSY if another file system hides @mapping's at @directory. */
int bc_mount_check_uncovered(const struct bc_mapping *mapping, const char *directory);

/* Write out what is cached. That waits for as long as @mapping is locked. */
int bc_mount_sync(const struct bc_mapping *mapping, const char *directory);
/* Unmount, through fusermount3 for an ordinary user. -EBUSY if it is in use, unless @lazily. */
int bc_mount_detach(const char *path, bool lazily);

#endif
