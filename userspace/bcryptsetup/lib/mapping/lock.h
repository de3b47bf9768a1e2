/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What must be checked before a mapping loses its key, and done after. */
#ifndef BC_MAPPING_LOCK_H
#define BC_MAPPING_LOCK_H

#include "lib/mapping/mapping.h"

/*
 * Refuse to let a volume lock where the machine could not run `resume` afterwards: under swap
 * always, and under the root file system unless @force.
 */
int bc_lock_check(const struct bc_mapping *mapping, bool force);
/* The same for a volume just opened, going by what it holds and by the kernel's root=. */
int bc_lock_check_ahead(const struct bc_mapping *mapping, bool force);

/* Write out the file systems on it, through LVM and loop files too. */
int bc_lock_flush(const struct bc_mapping *mapping);

/* Drop the clean cached cleartext. Waits for no I/O, so it is safe on a locked volume. */
void bc_lock_drop_cache(const struct bc_mapping *mapping);

#endif
