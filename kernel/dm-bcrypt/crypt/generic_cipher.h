/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Any cipher that dm-crypt takes, through the crypto API: one sector at a time, in place, and
 * waiting for the driver.
 *
 *	generic_cipher.c		several keys, random IVs, and the order of the steps
 *	aead.c				authenticated ciphers
 *	lmk.c, tcw.c, elephant.c	IV methods with keys of their own, or that change the data
 */
#ifndef BCRYPT_GENERIC_CIPHER_H
#define BCRYPT_GENERIC_CIPHER_H

#include <crypto/aead.h>
#include <crypto/skcipher.h>
#include <linux/scatterlist.h>

#include "../engine/iv.h"

#define BCRYPT_GENERIC_MAX_IV 64

struct bcrypt_integrity_options {
	unsigned int size; /* bytes of metadata that a sector uses; zero without the option */
	char kind[5]; /* "aead" or "none", in the case in which it was given */
	bool aead;
	unsigned int mac_key_size; /* zero without the option */
};

/* A key is @count equal keys for the cipher, and then @extra_size bytes for the IV method. */
struct bcrypt_key_layout {
	unsigned int size;
	unsigned int count;
	unsigned int extra_size;
	unsigned int mac_size; /* the end of the cipher's key, for authenc() */
	unsigned int parts; /* only for IMA's record */
};

struct bcrypt_generic {
	struct bcrypt_key_layout key;
	struct crypto_skcipher **tfms; /* one for each key, unless there is @aead */
	struct crypto_aead *aead;
	unsigned int request_size;
	u8 *noise; /* room for a key, so that a wipe needs no memory */
	u8 *authenc_key;

	/* With none of these three, the IV is zero. */
	struct bcrypt_iv iv;
	bool random_iv;
	const struct bcrypt_rare_iv *rare_iv;
	void *rare_state;

	/* A sector's metadata is its tag, then its random IV, then zeros. */
	unsigned int tag_size;
	unsigned int metadata_size;
};

/* One sector on its way through the cipher. Drivers may use DMA, so this is never on a stack. */
struct bcrypt_generic_job {
	/* Set by the caller. */
	const struct bcrypt_generic *cipher;
	bool encrypt;
	u8 *data;
	u8 *metadata;
	u64 offset; /* in the mapping, in 512-byte units */
	u64 position; /* that plus the IV offset */

	u64 number; /* for the IV */
	struct scatterlist list[3];
	struct crypto_wait wait;
	u8 iv[BCRYPT_GENERIC_MAX_IV] __aligned(8);
	u8 scratch[8 + BCRYPT_GENERIC_MAX_IV] __aligned(8);
	u8 request[] CRYPTO_MINALIGN_ATTR;
};

struct bcrypt_rare_iv {
	const char *name;
	size_t state_size;
	/* Checks the cipher, and claims its part of the key. */
	int (*init)(struct bcrypt_generic *cipher, char **error);
	void (*destroy)(void *state); /* optional; runs after a failed init too */
	int (*set_key)(struct bcrypt_generic *cipher, const u8 *key);
	/* Around the cipher. The first makes the IV. */
	int (*before)(struct bcrypt_generic_job *job);
	int (*after)(struct bcrypt_generic_job *job);
};

extern const struct bcrypt_rare_iv bcrypt_lmk, bcrypt_tcw, bcrypt_elephant;

/* generic_cipher.c */

struct bcrypt_generic_spec {
	const char *algorithm; /* the crypto API's name, with essiv() around it if need be */
	const char *iv_name; /* NULL for none */
	struct bcrypt_iv iv; /* the sector size and unit */
	struct bcrypt_key_layout key; /* its size, count and MAC size */
	bool aead;
};

/* Returns an error pointer, with @error set, or a cipher that has no key yet. */
struct bcrypt_generic *bcrypt_generic_alloc(const struct bcrypt_generic_spec *spec, char **error);
void bcrypt_generic_free(struct bcrypt_generic *cipher);
const char *bcrypt_generic_driver_name(const struct bcrypt_generic *cipher);
int bcrypt_generic_set_key(struct bcrypt_generic *cipher, const u8 *key);
int bcrypt_generic_wipe(struct bcrypt_generic *cipher);

/* Bytes for a job and its alignment. */
size_t bcrypt_generic_room(const struct bcrypt_generic *cipher);
/* May sleep. -EBADMSG means that the sector is not authentic. */
int bcrypt_generic_convert(struct bcrypt_generic_job *job);

/* For IV methods. */
int bcrypt_generic_check_eboiv(const struct bcrypt_generic *cipher, char **error);
int bcrypt_generic_make_eboiv(struct bcrypt_generic_job *job);
/* Encrypts the first @size bytes of @job->scratch, under @job->iv. */
int bcrypt_generic_encrypt_scratch(struct bcrypt_generic_job *job, struct crypto_skcipher *tfm,
				   unsigned int size);
void bcrypt_generic_make_room_for(struct bcrypt_generic *cipher, struct crypto_skcipher *tfm);

/* aead.c */

/* Sets @key->mac_size for @algorithm, which has no essiv() around it, unless the option did. */
int bcrypt_aead_find_mac_size(struct bcrypt_key_layout *key, const char *algorithm, char **error);
int bcrypt_aead_init(struct bcrypt_generic *cipher, const char *algorithm, char **error);
int bcrypt_aead_set_key(struct bcrypt_generic *cipher, const u8 *key, unsigned int size);
int bcrypt_aead_convert(struct bcrypt_generic_job *job);

#endif
