/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Argon2id, which takes much of the machine's memory, and so runs in one process at a time. */
#ifndef BC_CRYPTO_MEMORY_HARD_H
#define BC_CRYPTO_MEMORY_HARD_H

#include "base/secure_memory.h"

struct bc_argon2_cost {
	uint32_t passes, memory_kib, lanes;
};

/* Fills @output, under the lock below. -ENOMEM if this machine cannot spare the memory. */
int bc_argon2id(struct bc_secret output, struct bc_secret input, const uint8_t *salt,
		size_t salt_size, struct bc_argon2_cost cost);

struct bc_memory_hard_lock {
	int fd; /* -1 if it could not be had */
	bool is_system;
};

/*
 * Around an Argon2 that a library runs; never around a prompt or bc_argon2id(). It waits for other
 * processes, cryptsetup's included, but goes on with a warning if one of them seems stuck.
 */
struct bc_memory_hard_lock bc_memory_hard_lock(void);
void bc_memory_hard_unlock(struct bc_memory_hard_lock lock);
/* -ENOMEM unless that much is free. Ask once the lock is held. */
int bc_memory_hard_check(uint32_t memory_kib);

#endif
