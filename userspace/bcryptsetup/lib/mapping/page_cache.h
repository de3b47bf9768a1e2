/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The page cache, which a locked volume shares with all the others. */
#ifndef BC_MAPPING_PAGE_CACHE_H
#define BC_MAPPING_PAGE_CACHE_H

#include "lib/mapping/mapping.h"

/* Drop the clean cached cleartext, or warn. No volume that is locked can make this wait for long. */
void bc_cache_drop(const struct bc_mapping *mapping);

/*
 * Keep writers that wait for a device from using up the machine's limit on dirty pages. A limit
 * that the administrator has set is left alone.
 */
void bc_cache_limit_device(dev_t devno, bool on);
/* After a volume has locked or resumed, do that for it and for the devices on top. This forks. */
void bc_cache_fit_limits(const struct bc_mapping *mapping);

#endif
