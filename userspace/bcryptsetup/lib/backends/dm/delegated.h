/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Volumes that libcryptsetup maps for us (struct bc_delegate):
 *
 *	crypt [-> crypt -> crypt, or dm-integrity] -> the device
 *
 * libcryptsetup makes these under private names, which cannot collide with a user's. A UUID cannot
 * be changed, so its top device gives way to a copy with the volume's name and our UUID, which is
 * found and closed like any other of ours. Were it kept underneath, LVM would see the cleartext twice.
 * The lower layers are marked for deferred removal, so the kernel takes them down after the top one.
 */
#ifndef BC_BACKENDS_DM_DELEGATED_H
#define BC_BACKENDS_DM_DELEGATED_H

#include "lib/backends/dm/table_line.h"

int bc_delegated_create(const struct bc_open_request *request, dev_t lower);
/* Remove the layers that a killed `open` has left, if nothing uses them. */
void bc_delegated_tidy(void);

/*
 * Describe the table in @dm, which is overwritten, and its layers, and find the device under them.
 * -ENODEV if they are not such layers.
 */
int bc_delegated_read(struct bc_dm_device *dm, struct bc_mapping *mapping, dev_t *lower);

#endif
