/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A table's cipher, run by the engine (cipher_batch.c), by the kernel's crypto API (cipher_capi.c),
 * or, for dm-crypt's rare modes, by crypt/generic_cipher.c.
 */
#ifndef BCRYPT_CIPHER_H
#define BCRYPT_CIPHER_H

#include <linux/bio.h>

#include "engine/engine.h"
#include "key.h"

#define DM_MSG_PREFIX "bcrypt"

struct bcrypt_cipher {
	struct bcrypt_iv iv; /* no method if the cipher takes no IV */
	unsigned int key_size;

	/* The engine, if @aes is set. */
	struct bcrypt_aes *aes;
	enum bcrypt_aes_mode mode;
	struct crypto_shash *iv_hash;

	/* A rare mode, if this is set. */
	struct bcrypt_generic *generic;

	/* The crypto API otherwise. */
	struct crypto_skcipher *tfm;
	struct crypto_sync_skcipher *iv_tfm; /* for IVs made with the data key */
};

/* The parts of a cipher string. */
struct bcrypt_cipher_spec {
	const char *algorithm; /* the crypto API's name, such as "cbc(aes)" */
	bool api_only; /* it was given as "capi:" */
	const char *iv_hash;
};

/* The caller has set the sector size and unit in @cipher->iv. Call destroy even if init fails. */
int bcrypt_cipher_init(struct bcrypt_cipher *cipher, const char *text, unsigned int key_size,
		       char **error);
/* The same for a string that is already parsed. The caller has set the IV method too. */
int bcrypt_cipher_init_from(struct bcrypt_cipher *cipher, const struct bcrypt_cipher_spec *spec,
			    unsigned int key_size, char **error);
void bcrypt_cipher_destroy(struct bcrypt_cipher *cipher);
const char *bcrypt_cipher_driver_name(const struct bcrypt_cipher *cipher);

/* Nothing may use the cipher during these two. */
int bcrypt_cipher_set_key(struct bcrypt_cipher *cipher, const struct bcrypt_key *key);
int bcrypt_cipher_wipe(struct bcrypt_cipher *cipher);

/* cipher_batch.c */

int bcrypt_batch_choose_engine(void);
const char *bcrypt_batch_engine_name(void);

/* Leaves @cipher->aes unset, and succeeds, if the cipher is not one for the engine. */
int bcrypt_batch_init(struct bcrypt_cipher *cipher, const struct bcrypt_cipher_spec *spec,
		      char **error);
int bcrypt_batch_set_key(struct bcrypt_cipher *cipher, const struct bcrypt_key *key);

/* The range @iter of @vecs, in which no sector straddles two vectors. */
struct bcrypt_extent {
	struct list_head link;
	const struct bio_vec *vecs;
	struct bvec_iter iter;
	u64 position; /* for the IVs */
	const struct bio_vec *out; /* whole pages to encrypt into, or NULL to decrypt in place */
};

/* Converts @extents, all in one direction. Never sleeps. Needs bcrypt_simd_usable(). */
void bcrypt_batch_convert(const struct bcrypt_cipher *cipher, const struct list_head *extents);

/* cipher_capi.c */

/* The conversion of one extent. It is followed by bcrypt_capi_job_room() bytes. */
struct bcrypt_capi_job {
	/* Set by the caller. */
	const struct bcrypt_cipher *cipher;
	struct bcrypt_extent left;
	void (*wake)(struct bcrypt_capi_job *job); /* runs in any context */

	unsigned int written; /* bytes of @left.out */
	atomic_t pending;
	int error;
	void *more_slots;
};

int bcrypt_capi_init(struct bcrypt_cipher *cipher, const struct bcrypt_cipher_spec *spec,
		     char **error);
int bcrypt_capi_set_key(struct bcrypt_cipher *cipher, const struct bcrypt_key *key);
size_t bcrypt_capi_job_room(const struct bcrypt_cipher *cipher);

/*
 * Never waits for the driver, and must not be called in a hard interrupt. -EINPROGRESS means that
 * the job is no longer the caller's: @wake will be called, and must arrange for this function to be
 * called again.
 */
int bcrypt_capi_run(struct bcrypt_capi_job *job, bool may_sleep);

#endif
