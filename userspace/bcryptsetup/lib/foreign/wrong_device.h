/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A plain key or a detached header "opens" any device. Only what is on it can show a mistake. */
#ifndef BC_FOREIGN_WRONG_DEVICE_H
#define BC_FOREIGN_WRONG_DEVICE_H

#include "lib/cipher/layout.h"
#include "lib/device/device.h"

/* -EEXIST if @data holds something else, which writing to it by @layout would destroy. */
int bc_foreign_check_writable(struct bc_device *data, const struct bc_layout *layout);

#endif
