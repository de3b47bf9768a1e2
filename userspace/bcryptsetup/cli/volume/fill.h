/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Making used and unused space look alike. */
#ifndef BC_CLI_VOLUME_FILL_H
#define BC_CLI_VOLUME_FILL_H

#include "cli/option.h"
#include "lib/volume/create.h"

extern struct cli_option opt_sparse;

/* Random bytes over @range, with progress. */
int cli_fill(struct bc_device *device, struct bc_range range);

/*
 * Extends a file to @size. Unless --sparse, that fills the new space, and any holes from @unused on,
 * such as an interrupted run leaves. After a failure the file has its old size.
 */
int cli_file_extend(struct bc_device *file, uint64_t unused, uint64_t size);

#endif
