/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lock sectors: the master key under a key that comes from one secret. */
#ifndef BC_CRYPTO_LOCK_SECTOR_H
#define BC_CRYPTO_LOCK_SECTOR_H

#include "base/secure_memory.h"
#include "lib/crypto/primitives.h"

#define BC_MASTER_KEY_SIZE 256
/* The rest of a lock sector is filler. */
#define BC_LOCK_USED 300
/* The part that a key needs: its lock, a host note, and what carried_lock.h keeps there. */
#define BC_LOCK_KEPT 424
/* The filler may end in a second lock, which the volume key opens. */
#define BC_SECOND_LOCK_AT (BC_LOCK_SIZE - BC_LOCK_USED)

/* The KDF's output. */
struct bc_lock_key {
	uint8_t box_key[BC_KEY_SIZE];
	uint8_t check_key[BC_KEY_SIZE - 1];
	uint8_t start;
};

struct bc_lock_place {
	const uint8_t *volume_id;
	unsigned int position;
};

int bc_second_lock_key(struct bc_lock_key *key, struct bc_secret volume_key,
		       const uint8_t *volume_id);

/* Fills BC_LOCK_USED bytes. The first BC_NONCE_SIZE of them are the nonce. */
int bc_lock_make(uint8_t *lock, const struct bc_lock_key *key, struct bc_lock_place place,
		 const uint8_t master_key[BC_MASTER_KEY_SIZE]);

/* 1 if it opens, 0 if not. */
int bc_lock_open(const uint8_t *lock, const struct bc_lock_key *key, struct bc_lock_place place,
		 uint8_t master_key[BC_MASTER_KEY_SIZE]);

#endif
