/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A LUKS2 header for data that is already encrypted. */
#ifndef BC_FOREIGN_TO_LUKS_H
#define BC_FOREIGN_TO_LUKS_H

#include <bcryptsetup.h>

#include "lib/cipher/layout.h"
#include "lib/foreign/luks_header.h"

/* Whatever is NULL or 0 is left to libcryptsetup. */
struct bc_luks_kdf {
	const char *algorithm;
	uint32_t milliseconds, iterations, memory_kib, lanes;
};

/* Refuses, by name, what LUKS2 cannot express. */
int bc_to_luks_check(const struct bc_layout *layout, const char *name);

/* From the KDF's fields of @params. */
struct bc_luks_kdf bc_to_luks_kdf(const struct bcs_enrol_params *params);

/* Each of the header's two copies starts with its magic. */
#define BC_LUKS_COPY_SIZE (16 * BC_KIB)
#define BC_LUKS_LABEL_MAX 47

struct bc_luks_plan {
	const struct bc_layout *layout;
	struct bc_luks_kdf kdf;
	struct bc_secret passphrases[BC_LUKS_SLOTS]; /* empty where a slot is unused */
	uint64_t size; /* of the header; 0 for just one key slot */
	bool to_the_end; /* the data takes all of its device */
	const char *label;
};

/* How many keys fit a header of @size bytes. */
unsigned int bc_to_luks_capacity(const struct bc_layout *layout, uint64_t size);
/* Fill the empty @file. It opens nothing until it is complete. */
int bc_to_luks_write(struct bc_device *file, const struct bc_luks_plan *plan);

#endif
