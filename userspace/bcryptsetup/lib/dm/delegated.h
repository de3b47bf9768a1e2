/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Volumes that libcryptsetup maps for us (struct bc_delegate):
 *
 *	linear -> crypt [-> crypt -> crypt, or dm-integrity] -> the device
 *
 * The linear device has the volume's name and our UUID, so it is found and closed like any other of
 * ours. libcryptsetup's devices have private names, which cannot collide with a user's, and are
 * marked for deferred removal, so the kernel takes them down when the top one goes.
 */
#ifndef BC_DM_DELEGATED_H
#define BC_DM_DELEGATED_H

#include "lib/dm/line.h"

int bc_delegated_create(const struct bc_open_request *request, dev_t lower);

/*
 * Describe the layers under the linear table in @dm, which is overwritten, and find the device
 * under them. -ENODEV if they are not such layers.
 */
int bc_delegated_read(struct bc_dm_device *dm, struct bc_mapping *mapping, dev_t *lower);

#endif
