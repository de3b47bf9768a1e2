// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/fuse/server_key.h"

#include <string.h>

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "base/error.h"
#include "lib/backends/fuse/secure_thread.h"

struct offer {
	struct bc_fuse_io *io;
	struct bc_fuse_key_digest *first;
	const struct bc_secret *key;
};

/* Salted, as ESSIV's key is a plain hash of the key. */
static int check(const struct offer *offer)
{
	const struct bc_fuse_state *state = offer->io->state;
	EVP_MD_CTX *hash = EVP_MD_CTX_new();
	uint8_t digest[SHA512_DIGEST_LENGTH];
	bool ok = hash && EVP_DigestInit(hash, EVP_sha512()) &&
		  EVP_DigestUpdate(hash, state->instance, sizeof(state->instance)) &&
		  EVP_DigestUpdate(hash, offer->key->data, offer->key->size) &&
		  EVP_DigestFinal(hash, digest, NULL);

	EVP_MD_CTX_free(hash);
	if (!ok)
		return bc_fail_memory();
	if (!offer->first->noted)
		memcpy(offer->first->bytes, digest, sizeof(digest));
	offer->first->noted = true;
	if (CRYPTO_memcmp(offer->first->bytes, digest, sizeof(digest)))
		return bc_fail(-EKEYREJECTED, "that is not the volume key that %s had",
			       state->name);
	return 0;
}

static int make_cipher(const struct offer *offer)
{
	struct bc_fuse_state *state = offer->io->state;
	struct bc_layout layout, second = { 0 };
	struct bc_cipher *cipher;
	int err;

	bc_fuse_state_layout(state, &layout, &second);
	layout.key = (struct bc_secret){ offer->key->data, MIN(offer->key->size, state->key_size) };
	second.key = (struct bc_secret){ layout.key.data + layout.key.size,
					 offer->key->size - layout.key.size };
	state->keyed_at = state->used_at = bc_boot_time();
	err = bc_cipher_new(&cipher, &layout);
	if (!err)
		offer->io->cipher = cipher;
	return err;
}

static int take(void *context)
{
	const struct offer *offer = context;
	int err = check(offer);

	return err || offer->io->cipher ? err : make_cipher(offer);
}

int bc_fuse_key_take(struct bc_fuse_io *io, struct bc_fuse_key_digest *first,
		     const struct bc_secret *key)
{
	return bc_thread_call(take, &(struct offer){ io, first, key });
}
