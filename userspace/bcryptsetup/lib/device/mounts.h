/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel's tables of mounts and of swap. We parse them ourselves, because the static build needs
 * them too and Debian has no static libmount. getmntent_r() gives neither mount IDs nor device
 * numbers, and statx() would wait for ever on a path that leads into a locked volume.
 */
#ifndef BC_DEVICE_MOUNTS_H
#define BC_DEVICE_MOUNTS_H

#include <sys/types.h>

#include "base/util.h"

struct bc_mounted {
	uint64_t id, parent;
	dev_t devno;
	const char *type, *source, *directory;
};

/* One line of either table; false if it is no entry. The result points into the changed @line. */
bool bc_mounts_parse(char *line, struct bc_mounted *mount);
bool bc_swaps_parse(char *line, struct bc_mounted *area);

/* Pass each mount to @visit, oldest first, until that is true. */
bool bc_mounts_find(bool (*visit)(const struct bc_mounted *mount, void *context), void *context);
/* The same from another process's @table. */
bool bc_mounts_find_in(const char *table,
		       bool (*visit)(const struct bc_mounted *mount, void *context), void *context);
/* The same for each swap area, of which only ->source is set. */
bool bc_swaps_find(bool (*visit)(const struct bc_mounted *area, void *context), void *context);

/* Whether a table can be read and is not blank. If not, finding nothing in it proves nothing. */
bool bc_mounts_are_listed(void);
bool bc_swaps_are_listed(void);

/* By the text of the two canonical paths alone. */
bool bc_path_is_under(const char *path, const char *directory);
/*
 * The ID of the mount that the canonical @path leads into, or 0. It follows the table and not the
 * path, which could wait for ever on a locked volume.
 */
uint64_t bc_mounts_id_at(const char *path);

/* Whether @mount is a file system on the block device @devno. */
bool bc_mounts_is_of(const struct bc_mounted *mount, dev_t devno);
/*
 * The block device that holds the file at the canonical @path, whose st_dev is @devno. That is
 * @devno, except on btrfs and through FUSE, which report a number of their own.
 */
dev_t bc_mounts_device_of(const char *path, dev_t devno);

#endif
