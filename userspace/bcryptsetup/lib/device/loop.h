/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loop devices: a block device over a file. */
#ifndef BC_DEVICE_LOOP_H
#define BC_DEVICE_LOOP_H

#include <limits.h>
#include <sys/types.h>

#include "lib/device/device.h"

/* What the mount table calls the file of a FUSE volume, after "fuse.". */
#define BC_FUSE_SUBTYPE "bcryptsetup"

/*
 * Attach @file, by its descriptor, to a free loop device, with direct I/O where the file allows it.
 * Returns a descriptor of that device, which detaches itself when its last user closes it.
 */
int bc_loop_attach(const struct bc_device *file, uint32_t block_size, bool read_only, dev_t *devno);

/* Close @fd, and if that lets the device detach itself, wait until it has: udev may be looking. */
void bc_loop_release(int fd, dev_t devno);

struct bc_loop_info {
	char file[PATH_MAX];
	/* As in struct bc_device, for it may be a block device. Both are 0 if it cannot be seen. */
	dev_t file_devno;
	ino_t file_inode;
	uint64_t offset, size; /* the range of the file, in bytes */
	bool whole; /* that range is all of it, however it grows */
	bool direct_io, autoclear;
};

/* False if @devno is not an attached loop device. */
bool bc_loop_info(dev_t devno, struct bc_loop_info *info);
/* The block device that it stands on, directly or through a file system. */
dev_t bc_loop_device_under(const struct bc_loop_info *info);

/* Let a loop device see the present size of its file. */
int bc_loop_follow_size(dev_t devno);

#endif
