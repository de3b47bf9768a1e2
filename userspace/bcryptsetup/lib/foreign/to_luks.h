/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A detached LUKS2 header for data that is already encrypted. */
#ifndef BC_FOREIGN_TO_LUKS_H
#define BC_FOREIGN_TO_LUKS_H

#include "lib/cipher/layout.h"
#include "lib/device/device.h"

/* Whatever is NULL or 0 is left to libcryptsetup. */
struct bc_luks_kdf {
	const char *algorithm;
	uint32_t milliseconds, iterations, memory_kib, lanes;
};

/* Refuses, by name, what LUKS2 cannot express. */
int bc_to_luks_check(const struct bc_layout *layout, const char *name);

/* Fill the empty @file. It opens nothing until it is complete. */
int bc_to_luks_write(struct bc_device *file, const struct bc_layout *layout,
		     const struct bc_secret *passphrase, const struct bc_luks_kdf *kdf);

#endif
