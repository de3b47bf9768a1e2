/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Mounting an open volume: by the kernel for root, and through FUSE for anyone else. */
#ifndef BC_MOUNT_MOUNT_H
#define BC_MOUNT_MOUNT_H

#include "lib/mapping/mapping.h"

/* Whether it could be mounted at @path, before a passphrase is asked for. Gives the canonical path. */
int bc_mount_check(const char *path, char directory[PATH_MAX]);
/* With nosuid and nodev, unless @options, which may be NULL, say otherwise. */
int bc_mount(const struct bc_mapping *mapping, const char *directory, const char *options);

/* The volume that is mounted at @name, or that bc_mapping_find() knows by it. */
int bc_mount_find_mapping(const char *name, struct bc_mapping *mapping);
/* Unmount it everywhere and close it. The data is on the medium when this returns 0. */
int bc_unmount(const struct bc_mapping *mapping);

#endif
