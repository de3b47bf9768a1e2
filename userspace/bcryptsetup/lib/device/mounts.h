/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's tables of mounts and of swap. Not through libmount, which cannot be linked statically. */
#ifndef BC_DEVICE_MOUNTS_H
#define BC_DEVICE_MOUNTS_H

#include <sys/types.h>

#include "lib/base/util.h"

struct bc_mounted {
	dev_t devno;
	const char *source, *directory;
};

/* One line of either table; false if it is no entry. The result points into the changed @line. */
bool bc_mounts_parse(char *line, struct bc_mounted *mount);
bool bc_swaps_parse(char *line, struct bc_mounted *area);

/* Pass each mount to @visit, oldest first, until that is true. */
bool bc_mounts_find(bool (*visit)(const struct bc_mounted *mount, void *context), void *context);
/* The same for each swap area, of which only ->source is set. */
bool bc_swaps_find(bool (*visit)(const struct bc_mounted *area, void *context), void *context);

/* The block device that @mount names as its source, or 0. */
dev_t bc_mounts_source_device(const struct bc_mounted *mount);
/*
 * The block device that holds the file at the canonical @path, whose st_dev is @devno. That is
 * @devno, except on btrfs and through FUSE, which report a number of their own.
 */
dev_t bc_mounts_device_of(const char *path, dev_t devno);

#endif
