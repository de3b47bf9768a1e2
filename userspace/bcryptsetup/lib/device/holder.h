/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who keeps a block device busy. */
#ifndef BC_DEVICE_HOLDER_H
#define BC_DEVICE_HOLDER_H

#include <sys/types.h>

#include "lib/device/mounts.h"

bool bc_holder_uses(const struct bc_mounted *mount, dev_t devno);
/* Where its file system is mounted. False if it is not. */
bool bc_holder_mount(dev_t devno, char *directory, size_t size);
/* The device itself, or a file on it. */
bool bc_holder_is_swap(dev_t devno);
bool bc_holder_is_root(dev_t devno);
/* Mounted, swap, or under another device: a hold that waiting will not end. */
bool bc_holder_in_kernel(dev_t devno);

/* Detach each mount of it. A file system that is in use lives on, unseen, until its users go. */
int bc_holder_unmount_lazily(dev_t devno);

/* Words to follow "X is": "mounted at /mnt", "open in process 7 (dd)"; or false and "in use". */
bool bc_holder_describe(dev_t devno, char *text, size_t size);
void bc_holder_describe_file(const char *path, char *text, size_t size);

#endif
