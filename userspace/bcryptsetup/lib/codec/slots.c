// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/codec/slots.h"

#include <string.h>

#include "base/text.h"
#include "lib/codec/bytes.h"

#define SLOT_SIZE ((size_t)96)
#define SLOTS_END (BC_VOLUME_KEY_MAX + BC_SLOTS * SLOT_SIZE)

enum {
	KIND_AT,
	POSITION_AT,
	PROFILE_AT,
	THRESHOLD_AT,
	SHARE_COUNT_AT,
	CARRIED_AT,
	NONCE_AT = 8,
	SHARE_SET_AT = 20,
	LABEL_AT = 32,
};

static void encode_slot(const struct bc_slot *slot, uint8_t *bytes)
{
	memset(bytes, 0, SLOT_SIZE);
	if (!slot->kind)
		return;
	bytes[KIND_AT] = slot->kind;
	bytes[POSITION_AT] = slot->position;
	bytes[PROFILE_AT] = slot->profile;
	bytes[THRESHOLD_AT] = slot->threshold;
	bytes[SHARE_COUNT_AT] = slot->share_count;
	bytes[CARRIED_AT] = slot->carried;
	memcpy(bytes + NONCE_AT, slot->nonce, sizeof(slot->nonce));
	memcpy(bytes + SHARE_SET_AT, slot->share_set, sizeof(slot->share_set));
	bc_put_text(bytes + LABEL_AT, BC_LABEL_MAX, slot->label);
}

static const char *check_kind(const struct bc_slot *slot, const struct bc_header *header)
{
	if (slot->kind > (header->compatible & BC_COMPATIBLE_TOKENS ? BC_KEY_TOKEN : BC_KEY_SHARES))
		return bc_header_is_relaxed(header) ? NULL : "unknown kind of key";
	if (slot->kind == BC_KEY_SHARES)
		return slot->threshold >= 2 && slot->threshold <= slot->share_count ?
			       NULL :
			       "a threshold is out of bounds";
	if (slot->threshold || slot->share_count ||
	    !bc_all_zero(slot->share_set, sizeof(slot->share_set)))
		return "a key that is not shared has shares";
	return NULL;
}

static const char *decode_slot(struct bc_slot *slot, const uint8_t *bytes,
			       const struct bc_header *header)
{
	bool relaxed = bc_header_is_relaxed(header);
	uint8_t again[SLOT_SIZE];

	slot->kind = bytes[KIND_AT];
	if (!slot->kind)
		return bc_all_zero(bytes, SLOT_SIZE) ? NULL : "an unused slot is not blank";
	slot->position = bytes[POSITION_AT];
	slot->profile = bytes[PROFILE_AT];
	slot->threshold = bytes[THRESHOLD_AT];
	slot->share_count = bytes[SHARE_COUNT_AT];
	slot->carried = header->compatible & BC_COMPATIBLE_CARRIED ? bytes[CARRIED_AT] : 0;
	memcpy(slot->nonce, bytes + NONCE_AT, sizeof(slot->nonce));
	memcpy(slot->share_set, bytes + SHARE_SET_AT, sizeof(slot->share_set));
	if (!bc_get_text(slot->label, bytes + LABEL_AT, BC_LABEL_MAX))
		return "a key's label is not zero-padded UTF-8";

	encode_slot(slot, again);
	if (slot->carried > 1 || (!relaxed && memcmp(again, bytes, SLOT_SIZE) != 0))
		return "a reserved byte is set";
	if (slot->position >= BC_LOCKS)
		return "a lock's position is out of bounds";
	if (slot->profile >= BC_PROFILES || !header->profiles[slot->profile].algorithm)
		return "a key has no KDF profile";
	return check_kind(slot, header);
}

const char *bc_sealed_decode(struct bc_sealed *sealed, const uint8_t *bytes,
			     const struct bc_header *header)
{
	size_t key_size = header->state == BC_STATE_DESTROYED ? 0 : header->suite.key_size;
	size_t new_size = header->conversion.step == BC_STEP_MOVING ?
				  header->conversion.new_suite.key_size :
				  0;

	memset(sealed, 0, sizeof(*sealed));
	if (!bc_all_zero(bytes + key_size, BC_VOLUME_KEY_MAX - key_size) ||
	    (new_size && !bc_all_zero(bytes + SLOTS_END + new_size, BC_VOLUME_KEY_MAX - new_size)))
		return "the volume key is not zero-padded";
	if (!bc_header_is_relaxed(header) &&
	    !bc_all_zero(bytes + SLOTS_END + new_size, BC_SEALED_SIZE - SLOTS_END - new_size))
		return "a reserved byte is set";
	memcpy(sealed->volume_key, bytes, key_size);
	memcpy(sealed->new_volume_key, bytes + SLOTS_END, new_size);

	for (int i = 0; i < BC_SLOTS; i++) {
		struct bc_slot *slot = &sealed->slots[i];
		const char *fault = decode_slot(
			slot, bytes + BC_VOLUME_KEY_MAX + (size_t)i * SLOT_SIZE, header);

		if (fault)
			return fault;
		if (slot->kind && bc_slot_at(sealed, slot->position) != i)
			return "two keys have one lock";
	}
	if (header->compatible & BC_COMPATIBLE_CARRIED & ~bc_slots_features(sealed))
		return "the header says that a key was carried over, and none was";
	if (header->compatible & BC_COMPATIBLE_TOKENS & ~bc_slots_features(sealed))
		return "the header says that a token holds a key, and none does";
	return bc_slots_used(sealed) ? NULL : "there is no key";
}

void bc_sealed_encode(const struct bc_sealed *sealed, uint8_t *bytes)
{
	memset(bytes, 0, BC_SEALED_SIZE);
	memcpy(bytes, sealed->volume_key, BC_VOLUME_KEY_MAX);
	memcpy(bytes + SLOTS_END, sealed->new_volume_key, BC_VOLUME_KEY_MAX);
	for (size_t i = 0; i < BC_SLOTS; i++)
		encode_slot(&sealed->slots[i], bytes + BC_VOLUME_KEY_MAX + i * SLOT_SIZE);
}

int bc_slot_at(const struct bc_sealed *sealed, unsigned int position)
{
	for (int i = 0; i < BC_SLOTS; i++)
		if (sealed->slots[i].kind && sealed->slots[i].position == position)
			return i;
	return -1;
}

int bc_slot_listing(const struct bc_sealed *sealed, unsigned int position, const uint8_t *nonce)
{
	int slot = bc_slot_at(sealed, position);

	return slot >= 0 && !memcmp(sealed->slots[slot].nonce, nonce, BC_NONCE_SIZE) ? slot : -1;
}

int bc_slot_labelled(const struct bc_sealed *sealed, const char *label, int start)
{
	for (int i = start; i < BC_SLOTS; i++)
		if (sealed->slots[i].kind && bc_text_reads_same(sealed->slots[i].label, label))
			return i;
	return -1;
}

unsigned int bc_slots_used(const struct bc_sealed *sealed)
{
	unsigned int used = 0;

	for (size_t i = 0; i < BC_SLOTS; i++)
		used += sealed->slots[i].kind != BC_KEY_NONE;
	return used;
}

enum bc_keys_left bc_slots_left(const struct bc_sealed *sealed, uint64_t dropped)
{
	enum bc_keys_left left = BC_LEFT_NOTHING;

	for (size_t i = 0; i < BC_SLOTS; i++) {
		if (!sealed->slots[i].kind || dropped >> i & 1)
			continue;
		if (sealed->slots[i].kind != BC_KEY_TOKEN)
			return BC_LEFT_SECRETS;
		left = BC_LEFT_ONLY_TOKENS;
	}
	return left;
}

uint64_t bc_slots_features(const struct bc_sealed *sealed)
{
	uint64_t features = 0;

	for (size_t i = 0; i < BC_SLOTS; i++) {
		features |= sealed->slots[i].carried ? BC_COMPATIBLE_CARRIED : 0;
		features |= sealed->slots[i].kind == BC_KEY_TOKEN ? BC_COMPATIBLE_TOKENS : 0;
	}
	return features;
}

const char *bc_key_kind_name(unsigned int kind)
{
	static const char *const names[] = {
		[BC_KEY_PASSPHRASE] = "passphrase", [BC_KEY_RECOVERY] = "recovery",
		[BC_KEY_TWO_FACTOR] = "two-factor", [BC_KEY_COMMAND] = "command",
		[BC_KEY_SHARES] = "shares",	    [BC_KEY_TOKEN] = "token",
	};

	return kind && kind <= BC_KEY_TOKEN ? names[kind] : "unknown";
}
