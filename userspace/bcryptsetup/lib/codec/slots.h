/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cleartext of a header's sealed area: format-spec/keys.md. */
#ifndef BC_CODEC_SLOTS_H
#define BC_CODEC_SLOTS_H

#include "lib/codec/header.h"

#define BC_SLOTS 64
#define BC_VOLUME_KEY_MAX 128
#define BC_SHARE_SET_SIZE 4

enum bc_key_kind {
	BC_KEY_NONE,
	BC_KEY_PASSPHRASE,
	BC_KEY_RECOVERY,
	BC_KEY_TWO_FACTOR,
	BC_KEY_COMMAND,
	BC_KEY_SHARES,
	BC_KEY_TOKEN,
};

struct bc_slot {
	uint8_t kind;
	uint8_t position;
	uint8_t profile;
	uint8_t threshold;
	uint8_t share_count;
	uint8_t carried; /* its lock was made from its public half */
	uint8_t nonce[BC_NONCE_SIZE];
	uint8_t share_set[BC_SHARE_SET_SIZE];
	char label[BC_LABEL_MAX + 1];
};

/* Keep it in locked memory. */
struct bc_sealed {
	uint8_t volume_key[BC_VOLUME_KEY_MAX];
	struct bc_slot slots[BC_SLOTS];
	uint8_t new_volume_key[BC_VOLUME_KEY_MAX]; /* during a re-encryption */
};

/* @bytes are BC_SEALED_SIZE, from the valid @header. Returns NULL, or the rule that is broken. */
const char *bc_sealed_decode(struct bc_sealed *sealed, const uint8_t *bytes,
			     const struct bc_header *header);
void bc_sealed_encode(const struct bc_sealed *sealed, uint8_t *bytes);

/* The number of the slot whose lock is at @position, or -1. */
int bc_slot_at(const struct bc_sealed *sealed, unsigned int position);
/* Likewise, if that lock also has @nonce. */
int bc_slot_listing(const struct bc_sealed *sealed, unsigned int position, const uint8_t *nonce);
/* The first slot from @start on whose key has @label, or -1. */
int bc_slot_labelled(const struct bc_sealed *sealed, const char *label, int start);
unsigned int bc_slots_used(const struct bc_sealed *sealed);

/* What keys a volume has, from the safest to the least safe. */
enum bc_keys_left {
	BC_LEFT_SECRETS,
	BC_LEFT_ONLY_TOKENS,
	BC_LEFT_NOTHING
};

/* Without the slots that have a bit in @dropped. */
enum bc_keys_left bc_slots_left(const struct bc_sealed *sealed, uint64_t dropped);
/* The `compatible` bits that a header with these keys has. */
uint64_t bc_slots_features(const struct bc_sealed *sealed);
const char *bc_key_kind_name(unsigned int kind);

#endif
