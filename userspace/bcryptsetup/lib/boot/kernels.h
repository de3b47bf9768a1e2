/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The installed kernels, and their initramfs images. */
#ifndef BC_BOOT_KERNELS_H
#define BC_BOOT_KERNELS_H

#include "base/util.h"

enum bc_kernel_fact {
	BC_KERNEL_BUILT_IN = 1 << 0, /* dm-crypt is part of it */
	BC_KERNEL_MODULE = 1 << 1, /* it has dm-bcrypt, */
	BC_KERNEL_PARAMETER = 1 << 2, /* of a version that can take dm-crypt's name */
	BC_IMAGE_UNREADABLE = 1 << 3,
	BC_IMAGE_RULE = 1 << 4, /* its initramfs holds our rule for modprobe, */
	BC_IMAGE_MODULE = 1 << 5, /* dm-bcrypt, */
	BC_IMAGE_STOCK = 1 << 6, /* or dm-crypt */
};

struct bc_kernel {
	char release[65];
	char image[128]; /* empty if it has none */
	unsigned int facts;
};

struct bc_kernels {
	struct bc_kernel *list; /* oldest first */
	size_t count;
	/* NULL in a chroot, and once the running kernel has been uninstalled. */
	const struct bc_kernel *running;
};

/* Free @kernels after a failure too. */
int bc_kernels_survey(struct bc_kernels *kernels);
void bc_kernels_free(struct bc_kernels *kernels);

/* Why it could never run our module under dm-crypt's name, or NULL. */
const char *bc_kernel_obstacle(const struct bc_kernel *kernel);
/*
 * Make its initramfs again. The old one stays unless the new one is whole and passes its checks.
 * The rebuild inherits @lock, so that it keeps the next call out even if we are killed.
 */
int bc_kernel_rebuild_image(const struct bc_kernel *kernel, int lock);

#endif
