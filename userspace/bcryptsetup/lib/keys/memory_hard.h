/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Argon2id, which takes much of the machine's memory. */
#ifndef BC_KEYS_MEMORY_HARD_H
#define BC_KEYS_MEMORY_HARD_H

#include "lib/base/secret.h"

struct bc_argon2_cost {
	uint32_t passes, memory_kib, lanes;
};

/* Fills @output. -ENOMEM if this machine cannot spare the memory. */
int bc_argon2id(struct bc_secret output, struct bc_secret input, const uint8_t *salt,
		size_t salt_size, struct bc_argon2_cost cost);

#endif
