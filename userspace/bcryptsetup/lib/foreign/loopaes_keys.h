/* SPDX-License-Identifier: GPL-2.0-or-later */
/* loop-AES volumes, which have no header. libcryptsetup derives their keys, and maps them. */
#ifndef BC_FOREIGN_LOOPAES_KEYS_H
#define BC_FOREIGN_LOOPAES_KEYS_H

#include "lib/cipher/layout.h"
#include "lib/device/device.h"

struct bc_loopaes_request {
	const char *cipher; /* "aes", with no mode */
	const char *hash; /* NULL for the one that goes with the key's size */
	size_t key_size; /* of each key */
	uint64_t offset, iv_offset; /* as in a layout */
};

/* @keys is the key file: 1, 64 or 65 lines. Nothing can tell whether they are the right ones. */
int bc_loopaes_layout(struct bc_layout *layout, const struct bc_loopaes_request *request,
		      const struct bc_secret *keys, const struct bc_device *data);

/* The size of all the keys that the kernel gets. @layout itself has none. */
size_t bc_loopaes_key_size(const struct bc_layout *layout);

#endif
