/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The layout of a new volume, worked out from the parameters before anything is written. */
#ifndef BC_OPS_NEW_LAYOUT_H
#define BC_OPS_NEW_LAYOUT_H

#include "lib/keys/key.h"
#include "lib/volume/create.h"

/* The cipher, the volume key and the rest of @layout that does not depend on the device. */
int bc_new_layout_cipher(struct bc_layout *layout, const struct bcs_format_params *params,
			 struct bcs_key *reader);
/* For a conversion that is resumed: fails if @params ask for another cipher than it began with. */
int bc_new_layout_check_same(const struct bc_suite *suite, uint32_t sector_size,
			     const struct bcs_format_params *params);
/*
 * The data's sector size, offset and size on @name, which has @size bytes now. If it @can_grow,
 * *@size may be raised to what the parameters need.
 */
int bc_new_layout_geometry(struct bc_layout *layout, const struct bcs_format_params *params,
			   bool detached, const char *name, uint64_t *size, bool can_grow);

#endif
