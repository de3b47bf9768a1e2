/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A device as the user names it. */
#ifndef BC_CLI_DEVICE_H
#define BC_CLI_DEVICE_H

#include "lib/device/device.h"

/* bc_device_open() for a path, or for UUID=, LABEL=, PARTUUID= or PARTLABEL=. */
int cli_device_open(struct bc_device **device, const char *name, enum bc_device_access access);

#endif
