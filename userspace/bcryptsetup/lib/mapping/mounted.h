/* SPDX-License-Identifier: GPL-2.0-or-later */
/* File systems that are mounted on open volumes, by the kernel or by a FUSE driver. */
#ifndef BC_MAPPING_MOUNTED_H
#define BC_MAPPING_MOUNTED_H

#include "lib/mapping/mapping.h"

/* What mounts for an ordinary user, by the names of the processes, which Linux cuts at 15 bytes. */
#define BC_FUSE2FS "fuse2fs"
#define BC_MOUNT_DRIVERS BC_FUSE2FS "|mount.exfat-fus|grub-mount"
#define BC_EXFAT_SUBTYPE "exfat"

/* Where @mapping is mounted. False if it is not. */
bool bc_mount_find(const struct bc_mapping *mapping, char directory[PATH_MAX]);
/* What is seen mounted at the canonical path @directory: its device, or else its source's text. */
bool bc_mount_source(const char *directory, char source[PATH_MAX]);
/* Whether @path leads into @mapping, as far as its text shows: links and ".." are not followed. */
bool bc_mount_holds(const struct bc_mapping *mapping, const char *path);
/* -EBUSY if another file system hides @mapping's at @directory. */
int bc_mount_check_uncovered(const struct bc_mapping *mapping, const char *directory);
int bc_mount_fail_hidden(const char *directory);

/* syncfs(), for a @directory that the caller has seen to be uncovered. */
int bc_mount_sync_directory(const char *directory);
/* Write out what is cached. That waits for as long as @mapping is locked. */
int bc_mount_sync(const struct bc_mapping *mapping, const char *directory);
/* Unmount, through fusermount3 for an ordinary user. -EBUSY if it is in use, unless @lazily. */
int bc_mount_detach(const char *path, bool lazily);

/* Words to follow a failed write to @mapping: why, if its file's disk is full, or else none. */
const char *bc_mount_fullness(const struct bc_mapping *mapping);

#endif
