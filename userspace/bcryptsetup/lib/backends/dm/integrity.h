/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Making and opening a volume with integrity. */
#ifndef BC_BACKENDS_DM_INTEGRITY_H
#define BC_BACKENDS_DM_INTEGRITY_H

#include "lib/device/device.h"
#include "lib/backends/dm/integrity_layers.h"

/*
 * An area with room for @size bytes of data. The kernel lays it out as a superblock, a journal of
 * 1/128 of the area but at most 64 MiB, and then 16 MiB runs of data, each after all of its tags.
 */
static inline uint64_t bc_integrity_area_for(uint64_t size, uint32_t sector_size)
{
	uint64_t tags = ROUND_UP(size, 16 * BC_MIB) / sector_size * BC_INTEGRITY_TAG_SIZE;

	return ROUND_UP(size + tags + MIN((size + tags) / 120, 64 * BC_MIB), BC_MIB) + BC_MIB;
}

/* Whether this kernel and this user can do integrity. Ask before anything is overwritten. */
int bc_integrity_check(void);

/* Make dm-integrity's area on the claimed @device, write every tag, and set layout->size. */
int bc_integrity_format(struct bc_device *device, struct bc_layout *layout);

/* Put up its layers, with the journal replayed, for a table to be loaded over. */
int bc_integrity_open(struct bc_layers *layers, const struct bc_layout *layout, dev_t lower,
		      bool read_only);

#endif
