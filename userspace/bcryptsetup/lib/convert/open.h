/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Using a half-converted volume. */
#ifndef BC_CONVERT_OPEN_H
#define BC_CONVERT_OPEN_H

#include "lib/volume/volume.h"

/*
 * Its layout, with @data claimed by the caller. If it is @to_write, it is settled first; -EROFS if
 * that cannot be done, and it can then still be read.
 */
int bc_conversion_open(struct bc_volume *volume, struct bc_device *data, bool to_write,
		       struct bc_layout *layout);

#endif
