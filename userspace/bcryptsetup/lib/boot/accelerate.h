/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Serving dm-crypt's mappings with our module. The rule for modprobe is the switch. It is written
 * first and removed first, and a system boots with any mix of old and new images, so either call
 * may be interrupted, and finishes when it is run again.
 */
#ifndef BC_BOOT_ACCELERATE_H
#define BC_BOOT_ACCELERATE_H

#include "lib/boot/crypt_rule.h"
#include "lib/boot/kernels.h"

struct bc_acceleration {
	struct bc_kernels kernels;
	struct bc_modprobe_lines lines;
	int lock;
};

/* Look at the system. To @change it, only one process at a time may. Always end it. */
int bc_acceleration_begin(struct bc_acceleration *state, bool change);
void bc_acceleration_end(struct bc_acceleration *state);

/* Told of each initramfs before it is made again. */
typedef void bc_rebuild_fn(const char *image);

/* With @force, also where the module cannot be loaded now. A failure switches it off again. */
int bc_accelerate_on(struct bc_acceleration *state, bool force, bc_rebuild_fn *tell);
int bc_accelerate_off(struct bc_acceleration *state, bc_rebuild_fn *tell);

#endif
