/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who keeps a block device busy. */
#ifndef BC_DEVICE_HOLDER_H
#define BC_DEVICE_HOLDER_H

#include <sys/types.h>

#include "base/util.h"

/* Where its file system is mounted; if at several places, one that no other mount hides. */
bool bc_holder_mount(dev_t devno, char *directory, size_t size);
/* Whether the canonical @directory leads into its file system. */
bool bc_holder_is_at(dev_t devno, const char *directory);
/* The device itself, or a file on it. */
bool bc_holder_is_swap(dev_t devno);
bool bc_holder_is_root(dev_t devno);
/*
 * Whether a "no" from those two can be believed, for @devno and all above it. If not,
 * the message says what is in the way.
 */
bool bc_holder_sees_all(dev_t devno);
/* A weaker check: whether every swap area is listed, even if under a path that no longer exists. */
bool bc_holder_sees_swap(void);
/* Mounted, swap, or under another device: a use that will not end by itself. */
bool bc_holder_in_kernel(dev_t devno);

/* Detach each mount of it that is not hidden. A file system that is in use lives on, unseen, until its users go. */
int bc_holder_unmount_lazily(dev_t devno);

/* Words to follow "X is": "mounted at /mnt", "open in process 7 (dd)"; or false and "in use". */
bool bc_holder_describe(dev_t devno, char *text, size_t size);

#endif
