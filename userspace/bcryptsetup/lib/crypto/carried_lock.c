// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/crypto/carried_lock.h"

#include <string.h>

#include "base/error.h"

#define PAIR_LABEL "dm-bcrypt v1 key pair"
#define HALF_LABEL "dm-bcrypt v1 public half"
#define LOCK_LABEL "dm-bcrypt v1 carried lock"
#define MASK_LABEL "dm-bcrypt v1 carried mask"

enum {
	HALF_NONCE_AT = BC_LOCK_USED + BC_MAC_SIZE, /* after the host note */
	HALF_AT = HALF_NONCE_AT + BC_NONCE_SIZE,
	HALF_TAG_AT = HALF_AT + BC_KEY_SIZE,
	EPHEMERAL_AT = HALF_TAG_AT + BC_TAG_SIZE,
};

_Static_assert(EPHEMERAL_AT + BC_KEY_SIZE == BC_LOCK_KEPT, "the ephemeral key comes last");

struct associated {
	char label[sizeof(HALF_LABEL) - 1];
	uint8_t volume_id[BC_ID_SIZE];
	uint8_t position;
	uint8_t nonce[BC_NONCE_SIZE];
};

/* It lies in locked memory. */
struct exchange {
	uint8_t scalar[BC_KEY_SIZE]; /* the key's private half, or the ephemeral one */
	struct {
		uint8_t shared[BC_KEY_SIZE], ephemeral[BC_KEY_SIZE], half[BC_KEY_SIZE];
	} agreed;
	struct bc_lock_key key;
};

static int derive_pair(struct exchange *exchange, const struct bc_lock_key *key,
		       const uint8_t *volume_id)
{
	int err = bc_hkdf(exchange->scalar, (const uint8_t *)key, sizeof(*key), volume_id,
			  PAIR_LABEL);

	if (err)
		return err;
	return bc_x25519(exchange->agreed.half, exchange->scalar, NULL);
}

int bc_public_half_derive(uint8_t half[BC_KEY_SIZE], const struct bc_lock_key *key,
			  const uint8_t *volume_id)
{
	struct exchange *exchange = bc_secret_alloc(sizeof(*exchange));
	int err = exchange ? derive_pair(exchange, key, volume_id) : -ENOMEM;

	if (!err)
		memcpy(half, exchange->agreed.half, BC_KEY_SIZE);
	bc_secret_free(exchange);
	return err;
}

static int prepare_box(struct bc_box *box, struct associated *associated, const uint8_t *sector,
		       struct bc_master *master, struct bc_lock_place place)
{
	memcpy(associated->label, HALF_LABEL, sizeof(associated->label));
	memcpy(associated->volume_id, place.volume_id, BC_ID_SIZE);
	associated->position = (uint8_t)place.position;
	memcpy(associated->nonce, sector, BC_NONCE_SIZE);
	*box = (struct bc_box){ master->subkey, sector + HALF_NONCE_AT, (const uint8_t *)associated,
				sizeof(*associated) };
	return bc_hkdf(master->subkey, master->key, sizeof(master->key), place.volume_id,
		       HALF_LABEL);
}

int bc_public_half_store(uint8_t *sector, struct bc_master *master, struct bc_lock_place place,
			 const uint8_t half[BC_KEY_SIZE])
{
	struct associated associated;
	struct bc_box box;
	int err = prepare_box(&box, &associated, sector, master, place);

	if (!err)
		err = bc_random(sector + HALF_NONCE_AT, BC_NONCE_SIZE);
	return err ?: bc_box_seal(&box, sector + HALF_AT, sector + HALF_TAG_AT, half, BC_KEY_SIZE);
}

int bc_public_half_read(const uint8_t *sector, struct bc_master *master, struct bc_lock_place place,
			uint8_t half[BC_KEY_SIZE])
{
	struct associated associated;
	struct bc_box box;
	int err = prepare_box(&box, &associated, sector, master, place);

	if (!err)
		err = bc_box_open(&box, half, sector + HALF_AT, sector + HALF_TAG_AT, BC_KEY_SIZE);
	if (err == -EBADMSG)
		return 0;
	return err ?: 1;
}

/* Masks the ephemeral key, or unmasks it. */
static int apply_mask(uint8_t *out, const uint8_t *in, const uint8_t *half, const uint8_t *nonce)
{
	uint8_t text[sizeof(MASK_LABEL) - 1 + BC_NONCE_SIZE], mask[BC_MAC_SIZE];
	int err;

	memcpy(mempcpy(text, MASK_LABEL, sizeof(MASK_LABEL) - 1), nonce, BC_NONCE_SIZE);
	err = bc_hmac(mask, half, BC_KEY_SIZE, text, sizeof(text));
	for (size_t i = 0; !err && i < BC_KEY_SIZE; i++)
		out[i] = in[i] ^ mask[i];
	return err;
}

/* @point is the other party's public key. */
static int agree(struct exchange *exchange, const uint8_t *point, const uint8_t *volume_id)
{
	int err = bc_x25519(exchange->agreed.shared, exchange->scalar, point);

	if (err)
		return err;
	return bc_hkdf_sized((uint8_t *)&exchange->key, sizeof(exchange->key),
			     (const uint8_t *)&exchange->agreed, sizeof(exchange->agreed),
			     volume_id, LOCK_LABEL);
}

int bc_carried_lock_make(uint8_t *sector, const uint8_t half[BC_KEY_SIZE],
			 struct bc_lock_place place, const uint8_t master_key[BC_MASTER_KEY_SIZE])
{
	struct exchange *exchange = bc_secret_alloc(sizeof(*exchange));
	int err = exchange ? bc_random(exchange->scalar, BC_KEY_SIZE) : -ENOMEM;

	if (!err) {
		memcpy(exchange->agreed.half, half, BC_KEY_SIZE);
		err = bc_x25519(exchange->agreed.ephemeral, exchange->scalar, NULL);
	}
	if (!err)
		err = agree(exchange, half, place.volume_id);
	if (!err)
		err = bc_lock_make(sector, &exchange->key, place, master_key);
	if (!err)
		err = apply_mask(sector + EPHEMERAL_AT, exchange->agreed.ephemeral, half, sector);
	bc_secret_free(exchange);
	return err == -EBADMSG ? bc_fail(err, "its public half is not a usable key") : err;
}

int bc_carried_lock_open(const uint8_t *sector, const struct bc_lock_key *key,
			 struct bc_lock_place place, uint8_t master_key[BC_MASTER_KEY_SIZE])
{
	struct exchange *exchange = bc_secret_alloc(sizeof(*exchange));
	int result = exchange ? derive_pair(exchange, key, place.volume_id) : -ENOMEM;

	if (!result)
		result = apply_mask(exchange->agreed.ephemeral, sector + EPHEMERAL_AT,
				    exchange->agreed.half, sector);
	if (!result)
		result = agree(exchange, exchange->agreed.ephemeral, place.volume_id);
	if (!result)
		result = bc_lock_open(sector, &exchange->key, place, master_key);
	bc_secret_free(exchange);
	return result == -EBADMSG ? 0 : result;
}
