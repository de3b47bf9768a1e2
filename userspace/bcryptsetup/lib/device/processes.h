/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which other process holds something. */
#ifndef BC_DEVICE_PROCESSES_H
#define BC_DEVICE_PROCESSES_H

#include <sys/types.h>

#include "base/util.h"

/* These put words to follow "X is" in @text, or give false. */
bool bc_process_with_device(dev_t devno, char *text, size_t size);
/* The file at the canonical @path, or anything under it, open or as a working directory. */
bool bc_process_with_path(const char *path, char *text, size_t size);
/* One in whose mount namespace the device is mounted. */
bool bc_process_with_mount(dev_t devno, char *text, size_t size);
/* The same for btrfs or a FUSE driver, whose mounts do not carry the number of the device. */
bool bc_process_with_indirect_mount(dev_t devno, char *text, size_t size);

/* Whether the process or thread @pid runs the program @name, or one of "this|that". */
bool bc_process_is_named(long pid, const char *name);
/* Whether a process that runs @name has the file at @path open. */
bool bc_process_named_has(const char *name, const char *path);

#endif
