/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The block device that a table can point at: the volume's own, or a loop device over it. */
#ifndef BC_BACKENDS_DM_BACKING_DEVICE_H
#define BC_BACKENDS_DM_BACKING_DEVICE_H

#include "lib/cipher/layout.h"
#include "lib/device/device.h"

struct bc_dm_backing {
	dev_t devno;
	int loop_fd;
};

int bc_dm_backing_get(struct bc_dm_backing *lower, struct bc_device *device,
		      const struct bc_layout *layout, bool read_only);
/* A loop device lives on while a table uses it. If @unused, wait until it is gone. */
void bc_dm_backing_put(struct bc_dm_backing *lower, bool unused);

#endif
