/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The layers under a volume with integrity:
 *
 *	bcrypt or crypt -> dm-integrity -> dm-linear -> the device
 *
 * dm-integrity takes a whole device, and the linear layer keeps it off the bands. Both layers are
 * marked for deferred removal, so the kernel takes them down when the top one goes.
 */
#ifndef BC_DM_LAYERS_H
#define BC_DM_LAYERS_H

#include <sys/types.h>

#include "lib/dm/tags.h"

#define BC_LAYERS_BLOCK 4096 /* the largest sector */

struct bc_layers {
	dev_t devno, lower;
	int fd; /* keeps them up */
	uint64_t size; /* what is left for data */
};

int bc_layers_create(struct bc_layers *layers, const struct bc_layout *layout, dev_t lower,
		     enum bc_tags_use use);
/* They go, unless a table has been loaded over them. */
void bc_layers_release(struct bc_layers *layers);
/* Wait, for a few seconds at most, until layers that are no longer used have left @lower. */
void bc_layers_await_removal(dev_t lower);

/* The device under the layers if @devno is their top, with @layout corrected; else @devno. */
dev_t bc_layers_look_through(dev_t devno, struct bc_layout *layout);

#endif
