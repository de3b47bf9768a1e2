// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/crypto/lock_sector.h"

#include <string.h>

#include <openssl/crypto.h>

#include "base/error.h"
#include "lib/crypto/kdf.h"

#define CHECK_LABEL "dm-bcrypt v1 lock check"
#define BOX_LABEL "dm-bcrypt v1 lock"
#define VOLUME_KEY_LABEL "dm-bcrypt v1 volume key lock"
#define CHECK_SIZE 16

enum {
	CHECK_AT = BC_NONCE_SIZE,
	BOX_AT = CHECK_AT + CHECK_SIZE,
	TAG_AT = BOX_AT + BC_MASTER_KEY_SIZE,
};

_Static_assert(sizeof(struct bc_lock_key) == BC_KDF_OUTPUT_SIZE, "the KDF fills a lock key");
_Static_assert(TAG_AT + BC_TAG_SIZE == BC_LOCK_USED, "the filler follows the tag");

struct associated {
	char label[sizeof(BOX_LABEL) - 1];
	uint8_t volume_id[BC_ID_SIZE];
	uint8_t position;
};

static int compute_check(uint8_t check[BC_MAC_SIZE], const struct bc_lock_key *key,
			 const uint8_t *nonce)
{
	struct {
		char label[sizeof(CHECK_LABEL) - 1];
		uint8_t nonce[BC_NONCE_SIZE];
	} text;

	memcpy(text.label, CHECK_LABEL, sizeof(text.label));
	memcpy(text.nonce, nonce, sizeof(text.nonce));
	return bc_hmac(check, key->check_key, sizeof(key->check_key), (const uint8_t *)&text,
		       sizeof(text));
}

static struct bc_box box_of(const uint8_t *lock, const struct bc_lock_key *key,
			    struct bc_lock_place place, struct associated *associated)
{
	memcpy(associated->label, BOX_LABEL, sizeof(associated->label));
	memcpy(associated->volume_id, place.volume_id, BC_ID_SIZE);
	associated->position = (uint8_t)place.position;
	return (struct bc_box){ key->box_key, lock, (const uint8_t *)associated,
				sizeof(*associated) };
}

int bc_second_lock_key(struct bc_lock_key *key, struct bc_secret volume_key,
		       const uint8_t *volume_id)
{
	return bc_hkdf_sized((uint8_t *)key, sizeof(*key), volume_key.data, volume_key.size,
			     volume_id, VOLUME_KEY_LABEL);
}

int bc_lock_make(uint8_t *lock, const struct bc_lock_key *key, struct bc_lock_place place,
		 const uint8_t master_key[BC_MASTER_KEY_SIZE])
{
	struct associated associated;
	struct bc_box box = box_of(lock, key, place, &associated);
	uint8_t check[BC_MAC_SIZE];
	int err = bc_random(lock, BC_NONCE_SIZE) ?: compute_check(check, key, lock);

	if (err)
		return err;
	memcpy(lock + CHECK_AT, check, CHECK_SIZE);
	return bc_box_seal(&box, lock + BOX_AT, lock + TAG_AT, master_key, BC_MASTER_KEY_SIZE);
}

int bc_lock_open(const uint8_t *lock, const struct bc_lock_key *key, struct bc_lock_place place,
		 uint8_t master_key[BC_MASTER_KEY_SIZE])
{
	struct associated associated;
	struct bc_box box = box_of(lock, key, place, &associated);
	uint8_t check[BC_MAC_SIZE];
	int err = compute_check(check, key, lock);

	if (err || CRYPTO_memcmp(check, lock + CHECK_AT, CHECK_SIZE))
		return err;
	err = bc_box_open(&box, master_key, lock + BOX_AT, lock + TAG_AT, BC_MASTER_KEY_SIZE);
	if (err == -EBADMSG)
		return 0;
	return err ?: 1;
}
