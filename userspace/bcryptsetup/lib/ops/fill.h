/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Filling a file with random bytes, so that used and unused space look alike. */
#ifndef BC_OPS_FILL_H
#define BC_OPS_FILL_H

#include "lib/volume/create.h"

/*
 * Extends a file to @size. Unless @sparse, that fills the new space, and any holes from @unused on,
 * such as an interrupted run leaves. After a failure the file has its old size.
 */
int bc_file_extend(struct bc_device *file, uint64_t unused, uint64_t size, bool sparse);

#endif
