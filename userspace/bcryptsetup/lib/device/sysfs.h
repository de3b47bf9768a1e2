/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the kernel tells of a block device under /sys/dev/block. No message is recorded. */
#ifndef BC_DEVICE_SYSFS_H
#define BC_DEVICE_SYSFS_H

#include <dirent.h>
#include <sys/types.h>

#include "base/util.h"

/* If not, every device seems to be absent, unused and on top of nothing. */
bool bc_sysfs_is_mounted(void);

/* The text of an attribute such as "loop/backing_file", less its newline. False if it is absent. */
bool bc_sysfs_text(dev_t devno, const char *attribute, char *text, size_t size);
bool bc_sysfs_number(dev_t devno, const char *attribute, uint64_t *value);
bool bc_sysfs_set(dev_t devno, const char *attribute, unsigned int value);
/* An attribute that holds "major:minor", such as "holders/dm-0/dev". */
bool bc_sysfs_devno(dev_t devno, const char *attribute, dev_t *value);

/* Calls @visit for each device listed in @folder ("holders"; "." for partitions) until it is true. */
bool bc_sysfs_find(dev_t devno, const char *folder, bool (*visit)(dev_t devno, void *context),
		   void *context);
/* The same for every block device. */
bool bc_sysfs_find_any(bool (*visit)(dev_t devno, void *context), void *context);

/* The path that people know the device by: /dev/sda1, /dev/mapper/home. False if it is gone. */
bool bc_sysfs_path(dev_t devno, char *path, size_t size);
/* The kernel's own node for it: /dev/dm-0, which no rename or close takes away early. */
bool bc_sysfs_node(dev_t devno, char *path, size_t size);
/* Open that very device. -1, with errno, if that fails. */
int bc_sysfs_open(dev_t devno, int flags);
/* Whether it is there and has a medium. A disk that was pulled out while in use has size 0. */
bool bc_sysfs_is_present(dev_t devno);
/* Whether it is known not to be. */
bool bc_sysfs_is_gone(dev_t devno);

bool bc_parse_devno(const char *text, dev_t *devno);

#endif
