/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BC_MAPPING_FLUSH_H
#define BC_MAPPING_FLUSH_H

#include "lib/mapping/mapping.h"

/* Write out the file systems on an active volume, through LVM and loop files too. */
int bc_mapping_flush(const struct bc_mapping *mapping);

#endif
