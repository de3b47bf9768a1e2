/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the master key does for a header: the MAC, the sealed area, and further keys. */
#ifndef BC_CRYPTO_MASTER_KEY_H
#define BC_CRYPTO_MASTER_KEY_H

#include "base/secure_memory.h"
#include "lib/codec/slots.h"
#include "lib/crypto/lock_sector.h"

/* Keep it in locked memory: it is also the working space of the functions below. */
struct bc_master {
	uint8_t key[BC_MASTER_KEY_SIZE];
	uint8_t subkey[BC_KEY_SIZE];
	uint8_t cleartext[BC_SEALED_SIZE];
};

/* 1 if the MAC of the encoded header @bytes holds, 0 if not. */
int bc_master_verify(struct bc_master *master, const struct bc_header *header,
		     const uint8_t *bytes);

/* -EBADMSG, with the broken rule as the message, if the sealed area is invalid. */
int bc_master_unseal(struct bc_master *master, const struct bc_header *header,
		     struct bc_sealed *sealed);

/* Puts @sealed and the MAC in @header, and encodes it to @bytes. */
int bc_master_seal(struct bc_master *master, struct bc_header *header,
		   const struct bc_sealed *sealed, uint8_t *bytes);

/* The MAC of the @size bytes of a conversion's record that follow it. */
int bc_master_sign_record(struct bc_master *master, const struct bc_header *header,
			  const uint8_t *record, size_t size, uint8_t mac[BC_MAC_SIZE]);

int bc_master_integrity_keys(const struct bc_master *master, const struct bc_header *header,
			     struct bc_secret *key, struct bc_secret *journal_key);

#endif
