/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Looking at the start of a volume's cleartext, without mapping it. */
#ifndef BC_CONVERT_PEEK_H
#define BC_CONVERT_PEEK_H

#include "lib/cipher/layout.h"
#include "lib/device/file_system.h"

/* 1 if its first 4096 bytes do not look random, and 0 if they do. */
int bc_peek_is_patterned(const struct bc_layout *layout, struct bc_device *data);
/* -EOPNOTSUPP for a cipher that only the kernel has. *@nested: it starts with a band of ours. */
int bc_peek_file_system(const struct bc_layout *layout, struct bc_device *data,
			struct bc_file_system *found, bool *nested);
/* The same for cleartext of @total bytes, whose first @size are at hand. */
int bc_peek_bytes(const uint8_t *bytes, size_t size, uint64_t total, struct bc_file_system *found);

#endif
