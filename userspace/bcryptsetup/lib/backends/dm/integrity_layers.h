/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The layers under a volume with integrity:
 *
 *	bcrypt or crypt -> dm-integrity -> dm-linear -> the device
 *
 * dm-integrity takes a whole device, and the linear layer keeps it off the bands. Both layers are
 * marked for deferred removal, so the kernel takes them down when the top one goes.
 */
#ifndef BC_BACKENDS_DM_INTEGRITY_LAYERS_H
#define BC_BACKENDS_DM_INTEGRITY_LAYERS_H

#include <sys/types.h>

#include "lib/backends/dm/integrity_target.h"

#define BC_LAYERS_BLOCK 4096 /* the largest sector */

struct bc_layers {
	dev_t devno;
	int fd; /* keeps them up */
	uint64_t size; /* what is left for data */
};

int bc_layers_create(struct bc_layers *layers, const struct bc_layout *layout, dev_t lower,
		     enum bc_integrity_use use);
/* The kernel then removes the layers, unless a table has been loaded over them. */
void bc_layers_release(struct bc_layers *layers);

/* The lowest layer, which goes last. It loses its name before it lets go of the device. */
struct bc_area {
	dev_t devno;
	uint64_t diskseq; /* tells it from the next device to get that number */
};

/* Ask before closing @mapping, and wait afterwards, which takes a few seconds at most. */
struct bc_area bc_layers_area_under(dev_t mapping);
/* The same for the layers from @top down. */
struct bc_area bc_layers_area_from(dev_t top);
void bc_layers_await_removal(struct bc_area area);

/* The device under the layers if @devno is their top, with @layout corrected; else @devno. */
dev_t bc_layers_look_through(dev_t devno, struct bc_layout *layout);

#endif
