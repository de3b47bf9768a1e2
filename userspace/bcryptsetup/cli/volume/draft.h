/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What `format` is to make, worked out from its options before anything is written. */
#ifndef BC_CLI_VOLUME_DRAFT_H
#define BC_CLI_VOLUME_DRAFT_H

#include "cli/option.h"
#include "lib/volume/create.h"

extern struct cli_option opt_integrity;

/* The cipher, the volume key and the rest of @layout that does not depend on the device. */
int cli_draft_cipher(struct bc_layout *layout);

/*
 * The data's sector size, offset and size on @name, which has @size bytes now. If it @can_grow, *@size may be
 * raised to what --size needs.
 */
int cli_draft_geometry(struct bc_layout *layout, const char *name, uint64_t *size, bool can_grow);

#endif
