/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sole use of a device's data, for whatever maps or overwrites it. */
#ifndef BC_DEVICE_CLAIM_H
#define BC_DEVICE_CLAIM_H

#include "lib/device/device.h"

/*
 * Fails with -EBUSY, naming the holder, if the device is mounted, swap, open as a volume, under a
 * loop device, or claimed by another process, by any path. The claim lasts until the device is
 * closed; a loop device made from ->fd, or a child process, keeps it alive.
 */
int bc_device_claim(struct bc_device *device);

/*
 * Whether some program has the regular file @path open for writing, as a virtual machine has its
 * disk. Only its owner and root can tell, and only while they do not have it open so themselves.
 */
bool bc_file_has_writer(const char *path);

/*
 * Fails with -EBUSY if another process is converting the volume in place, which it may do while
 * that is open. Until the device is closed or let go of, none can start.
 */
int bc_device_claim_conversion(struct bc_device *device);
void bc_device_yield_conversion(struct bc_device *device);

/* Waits up to a second for whoever else has claimed @device to let go. */
void bc_device_await_release(const struct bc_device *device);

/* Let device-mapper take the block device, while other bcryptsetup processes stay out. */
void bc_device_yield_to_kernel(struct bc_device *device);

#endif
