// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * loop-AES's IV, for CBC. It is the state of MD5, with no padding added, after
 *
 *	a seed of 64 bytes (version 3 only) | the cleartext past its first 16 bytes | the sector's number
 *
 * A reader does not have that cleartext yet. It decrypts under a zero IV, which gets all but the
 * first block right, and then corrects that one.
 */
#include <crypto/algapi.h>
#include <crypto/hash.h>
#include <crypto/md5.h>
#include <linux/blkdev.h>

#include "generic_cipher.h"

#define FIRST_BLOCK 16

struct lmk {
	struct crypto_shash *md5;
	u8 seed[64]; /* 16 bytes of the key, then zeros */
};

/* Every driver's exported state begins as the kernel's own does. */
union md5_export {
	struct md5_state state;
	u8 room[2 * sizeof(struct md5_state)];
};

static bool has_seed(const struct bcrypt_generic *cipher)
{
	return cipher->key.parts > cipher->key.count;
}

static int lmk_init(struct bcrypt_generic *cipher, char **error)
{
	struct bcrypt_key_layout *key = &cipher->key;
	struct lmk *lmk = cipher->rare_state;
	struct crypto_shash *md5;

	if (cipher->iv.sector_size != SECTOR_SIZE) {
		*error = "lmk needs 512-byte sectors";
		return -EINVAL;
	}
	/* Version 3 has one key more, for the seed. */
	if (key->size % key->count) {
		key->parts++;
		key->extra_size = key->size / key->parts;
	}
	md5 = crypto_alloc_shash("md5", 0, CRYPTO_ALG_ALLOCATES_MEMORY);
	if (!IS_ERR(md5))
		lmk->md5 = md5;
	if (!lmk->md5 || crypto_shash_statesize(md5) > sizeof(union md5_export)) {
		*error = "lmk needs the kernel's MD5";
		return PTR_ERR_OR_ZERO(md5) ?: -EINVAL;
	}
	return 0;
}

static void lmk_destroy(void *state)
{
	crypto_free_shash(((struct lmk *)state)->md5);
}

static int lmk_set_key(struct bcrypt_generic *cipher, const u8 *key)
{
	unsigned int start = cipher->key.count * cipher->key.extra_size;
	struct lmk *lmk = cipher->rare_state;

	if (has_seed(cipher))
		memcpy(lmk->seed, key + start,
		       min_t(unsigned int, cipher->key.size - start, MD5_DIGEST_SIZE));
	return 0;
}

/* Leaves it in @job->iv. */
static int hash_sector(struct bcrypt_generic_job *job)
{
	const struct lmk *lmk = job->cipher->rare_state;
	/* MD5's padding for 56 bits of the number, as if there were no seed. */
	const __le64 tail[] = { cpu_to_le64((job->number & GENMASK_ULL(55, 0)) | BIT_ULL(63)),
				cpu_to_le64((SECTOR_SIZE - FIRST_BLOCK + 7) * BITS_PER_BYTE) };
	SHASH_DESC_ON_STACK(md5, lmk->md5);
	union md5_export export = {};
	int err;

	md5->tfm = lmk->md5;
	err = crypto_shash_init(md5);
	if (!err && has_seed(job->cipher))
		err = crypto_shash_update(md5, lmk->seed, sizeof(lmk->seed));
	if (!err)
		err = crypto_shash_update(md5, job->data + FIRST_BLOCK, SECTOR_SIZE - FIRST_BLOCK);
	if (!err)
		err = crypto_shash_update(md5, (const u8 *)tail, sizeof(tail));
	if (!err)
		err = crypto_shash_export(md5, &export);

	memset(job->iv, 0, sizeof(job->iv));
	for (unsigned int i = 0; i < MD5_HASH_WORDS; i++)
		((__le32 *)job->iv)[i] = cpu_to_le32(export.state.hash[i]);
	memzero_explicit(&export, sizeof(export));
	shash_desc_zero(md5);
	return err;
}

static int lmk_before(struct bcrypt_generic_job *job)
{
	if (job->encrypt)
		return hash_sector(job);
	memset(job->iv, 0, sizeof(job->iv));
	return 0;
}

static int lmk_after(struct bcrypt_generic_job *job)
{
	int err;

	if (job->encrypt)
		return 0;
	err = hash_sector(job);
	crypto_xor(job->data, job->iv, job->cipher->iv.size);
	return err;
}

const struct bcrypt_rare_iv bcrypt_lmk = {
	.name = "lmk",
	.state_size = sizeof(struct lmk),
	.init = lmk_init,
	.destroy = lmk_destroy,
	.set_key = lmk_set_key,
	.before = lmk_before,
	.after = lmk_after,
};
