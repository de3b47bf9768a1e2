/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Locks that are made without their secret, so that a re-encryption can keep the keys of people who
 * are absent: "Carried keys" in format-spec/keys.md. Each @sector is a lock sector with its lock.
 */
#ifndef BC_CRYPTO_CARRIED_LOCK_H
#define BC_CRYPTO_CARRIED_LOCK_H

#include "lib/crypto/master_key.h"

int bc_public_half_derive(uint8_t half[BC_KEY_SIZE], const struct bc_lock_key *key,
			  const uint8_t *volume_id);
int bc_public_half_store(uint8_t *sector, struct bc_master *master, struct bc_lock_place place,
			 const uint8_t half[BC_KEY_SIZE]);
/* 1 if the sector has one, 0 if not. */
int bc_public_half_read(const uint8_t *sector, struct bc_master *master, struct bc_lock_place place,
			uint8_t half[BC_KEY_SIZE]);

/* As bc_lock_make(), but from the key's public @half. */
int bc_carried_lock_make(uint8_t *sector, const uint8_t half[BC_KEY_SIZE],
			 struct bc_lock_place place, const uint8_t master_key[BC_MASTER_KEY_SIZE]);
/* As bc_lock_open(). */
int bc_carried_lock_open(const uint8_t *sector, const struct bc_lock_key *key,
			 struct bc_lock_place place, uint8_t master_key[BC_MASTER_KEY_SIZE]);

#endif
