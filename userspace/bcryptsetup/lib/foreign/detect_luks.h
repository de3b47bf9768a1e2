/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Telling LUKS from our own format. Needs no libcryptsetup. */
#ifndef BC_FOREIGN_DETECT_LUKS_H
#define BC_FOREIGN_DETECT_LUKS_H

#include "lib/device/device.h"

/* LUKS written over a volume of ours leaves some of our bands behind, and still counts as LUKS. */
bool bc_foreign_is_luks(struct bc_device *device);

#endif
