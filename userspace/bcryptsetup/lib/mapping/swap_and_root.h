/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Swap and the root file system, without which the machine cannot go on. -EBUSY refuses. */
#ifndef BC_MAPPING_SWAP_AND_ROOT_H
#define BC_MAPPING_SWAP_AND_ROOT_H

#include "lib/device/signature.h"
#include "lib/mapping/mapping.h"

/*
 * Refuse to let a volume lock where the machine could not run `resume` afterwards: under swap
 * always, and under the root file system unless @force. If we cannot tell, @force is needed.
 */
int bc_hazard_check_lock(const struct bc_mapping *mapping, bool force);
/* The same for a volume just opened, by its @content and the kernel's root=. */
int bc_hazard_check_timeout(const struct bc_mapping *mapping, const struct bc_signature *content,
			    bool force);
/*
 * Refuse to let a volume lock on sleep if waking needs it: swap, the root, or a folder of the system.
 * The first goes by what is in use now; the second, for a volume just opened, by what it holds, by
 * root= and by /etc/fstab; the third by the canonical @directory where @name is to be mounted.
 */
int bc_hazard_check_sleep(const struct bc_mapping *mapping);
int bc_hazard_check_sleep_later(const struct bc_mapping *mapping,
				const struct bc_signature *content);
int bc_hazard_check_sleep_at(const char *name, const char *directory);
/* Refuse a forced close under either. */
int bc_hazard_check_cut(const struct bc_mapping *mapping);

#endif
