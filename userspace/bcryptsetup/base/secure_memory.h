/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Memory for secrets: kept out of swap and core dumps, and wiped when freed. */
#ifndef BC_BASE_SECURE_MEMORY_H
#define BC_BASE_SECURE_MEMORY_H

#include <sys/types.h>

#include "base/util.h"

/* Zeroed and page-aligned. NULL, with the message recorded, when memory is out. */
void *bc_secret_alloc(size_t size);
/* Takes NULL. */
void bc_secret_free(void *memory);

/* fork(), but the child, whose memory is not locked, has none of the secrets. */
pid_t bc_secret_fork(void);

/* A secret of any length. All zero is the empty state; @size may be lowered at will. */
struct bc_secret {
	uint8_t *data;
	size_t size;
};

int bc_secret_init(struct bc_secret *secret, size_t size);
int bc_secret_copy(struct bc_secret *secret, const void *data, size_t size);
int bc_secret_random(struct bc_secret *secret, size_t size);
/* Wipes, frees and returns to the empty state. */
void bc_secret_clear(struct bc_secret *secret);

/* Bytes fit for keys. */
int bc_random(void *buffer, size_t size);

#endif
