/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Re-encrypting a volume that the kernel has open. */
#ifndef BC_CONVERT_ONLINE_H
#define BC_CONVERT_ONLINE_H

#include "lib/convert/converter.h"
#include "lib/mapping/mapping.h"

struct bc_online;

#ifdef BC_PORTABLE
#define bc_online_check(mapping, header)                                              \
	bc_fail(-EBUSY, "%s is open, and this build re-encrypts only closed volumes", \
		(mapping)->name)
#define bc_online_try(mapping, volume, new) (-EOPNOTSUPP)
#define bc_online_begin(online, mapping, converter) (-EOPNOTSUPP)
#define bc_online_advance(online, size) (-EOPNOTSUPP)
#define bc_online_end(online, err) (err)
#else
/* Refuses, before anything is asked, a @mapping that cannot be re-encrypted as it is. */
int bc_online_check(const struct bc_mapping *mapping, const struct bc_device *header);
/* Before the header changes: whether @mapping is of @volume, and its target takes the @new form. */
int bc_online_try(const struct bc_mapping *mapping, const struct bc_volume *volume,
		  struct bc_layout *new);

/*
 * Takes over a @converter that has started, and settles it. From then on it reaches the data as
 * the mapping does. End it after a failure too, which returns @err unless ending fails.
 */
int bc_online_begin(struct bc_online **online, const struct bc_mapping *mapping,
		    struct bc_converter *converter);
/* As bc_converter_advance(). */
int bc_online_advance(struct bc_online *online, uint64_t size);
int bc_online_end(struct bc_online *online, int err);
#endif

#endif
