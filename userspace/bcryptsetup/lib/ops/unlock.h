/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a request to its cleartext's layout, whatever the format. Always release the source. */
#ifndef BC_OPS_UNLOCK_H
#define BC_OPS_UNLOCK_H

#include "lib/ops/load.h"

/* Also stores BCS_ALLOW_DISCARDS in the header, if BCS_PERSISTENT says so. */
int bc_source_unlock(struct bc_source *source);
/* The key of a volume that is open, from the very device that it stands on. */
int bc_source_unlock_open(struct bc_source *source, const struct bc_mapping *mapping);
/*
 * Returns @err, from reading the header of an open volume. If it found none, asks for the header.
 */
int bc_source_blame_header(const struct bc_request *request, const struct bc_mapping *mapping,
			   int err);
void bc_source_release(struct bc_source *source);

#endif
