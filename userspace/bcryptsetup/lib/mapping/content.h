/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a volume that has just been opened holds. */
#ifndef BC_MAPPING_CONTENT_H
#define BC_MAPPING_CONTENT_H

#include "lib/device/signature.h"
#include "lib/mapping/mapping.h"

/*
 * On a slow disk a timeout may pass before this has read enough, so meanwhile it gives the volume
 * the key of @layout again. If that fails, goes on too long or is not needed, it clears @layout and
 * waits like any reader. -ENODEV if the volume was closed meanwhile.
 */
int bc_mapping_read_content(const struct bc_mapping *mapping, struct bc_layout *layout,
			    struct bc_signature *content);

#endif
