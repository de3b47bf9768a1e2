/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The page cache, which a locked volume shares with all the others. */
#ifndef BC_MAPPING_CACHE_H
#define BC_MAPPING_CACHE_H

#include "lib/mapping/mapping.h"

/* Drop the clean cached cleartext, or warn. No volume that is locked can make this wait for long. */
void bc_cache_drop(const struct bc_mapping *mapping);

/*
 * Keep writers that wait for the volume, or for a device on top of it, from using up the machine's
 * allowance of unwritten pages. A limit that the administrator has set is left alone.
 */
void bc_cache_limit_unwritten(const struct bc_mapping *mapping);
void bc_cache_lift_limit(const struct bc_mapping *mapping);
/* For one device. A loop device would keep the limit for its next user. */
void bc_cache_lift_limit_of(dev_t devno);

#endif
