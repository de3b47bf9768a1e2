// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Turns a batch of sectors into calls to an engine. This file handles keys only by address, so
 * the compiler has none to spill.
 */
#include "layout.h"
#include "ops.h"

_Static_assert(offsetof(struct bcrypt_schedule, rounds) == KEY_ROUNDS, "layout.h");
_Static_assert(offsetof(struct bcrypt_batch, ivs) == BATCH_IVS, "layout.h");
_Static_assert(offsetof(struct bcrypt_batch, tweaks) == BATCH_TWEAKS, "layout.h");
_Static_assert(offsetof(struct bcrypt_batch, sectors[0].src) == SECTOR_SRC, "layout.h");
_Static_assert(offsetof(struct bcrypt_batch, sectors[0].dst) == SECTOR_DST, "layout.h");
_Static_assert(offsetof(struct bcrypt_batch, ahead) == BATCH_AHEAD, "layout.h");
_Static_assert(sizeof(struct bcrypt_sector) == BCRYPT_AES_BLOCK, "one index for both arrays");

#define STAGGER 128 /* two cache lines; with one, Zen 4 is a fifth slower */

static bool is_aes_key_size(size_t size)
{
	return size == 16 || size == 24 || size == 32;
}

static size_t data_key_size(const struct bcrypt_aes_params *params)
{
	return params->mode == BCRYPT_AES_XTS ? params->key_size / 2 : params->key_size;
}

bool bcrypt_aes_supports(const struct bcrypt_aes_params *params)
{
	unsigned int size = params->sector_size;

	if (!params->iv_method || size < 512 || size > 4096 || size & (size - 1))
		return false;
	if (params->key_size % 8 || !is_aes_key_size(data_key_size(params)))
		return false;
	if (params->iv_method->key == BCRYPT_IV_HASHED_KEY)
		return is_aes_key_size(params->hashed_key_size);
	/* Under XTS, "encrypted with the data key" is a whole XTS operation. */
	return params->iv_method->key == BCRYPT_IV_NO_KEY || params->mode == BCRYPT_AES_CBC;
}

bool bcrypt_aes_init(struct bcrypt_aes *aes, const struct bcrypt_engine *engine,
		     const struct bcrypt_aes_params *params)
{
	const struct bcrypt_engine_ops *ops = engine->ops;
	size_t size = data_key_size(params);

	if (!bcrypt_aes_supports(params))
		return false;

	aes->ops = ops;
	aes->mode = params->mode;
	aes->iv.method = params->iv_method;
	aes->iv.size = BCRYPT_AES_BLOCK;
	aes->iv.block_size = BCRYPT_AES_BLOCK;
	aes->iv.sector_size = params->sector_size;
	aes->iv.large_sectors = params->iv_large_sectors;

	ops->expand_key(&aes->data[BCRYPT_ENCRYPT], params->key, size);
	ops->invert_key(&aes->data[BCRYPT_DECRYPT], &aes->data[BCRYPT_ENCRYPT]);
	if (params->mode == BCRYPT_AES_XTS)
		ops->expand_key(&aes->tweak_key, params->key + size, size);
	if (params->iv_method->key == BCRYPT_IV_HASHED_KEY)
		ops->expand_key(&aes->iv_key, params->hashed_key, params->hashed_key_size);
	else if (params->iv_method->key == BCRYPT_IV_DATA_KEY)
		ops->expand_key(&aes->iv_key, params->key, size);
	return true;
}

/* Encrypts the next @size bytes of 1 << @order sectors, and moves their entries on. */
static void cbc_advance(const struct bcrypt_aes *aes, struct bcrypt_batch *batch, size_t first,
			unsigned int order, size_t size)
{
	aes->ops->cbc_encrypt[order](&aes->data[BCRYPT_ENCRYPT], batch, first, 1UL << order, size);
	for (size_t i = first; i < first + (1UL << order); i++) {
		batch->sectors[i].src += size;
		batch->sectors[i].dst += size;
	}
}

/*
 * Sectors of a page each would map to the same set of the CPU's cache, block after block, and evict
 * each other. So each four lanes run a little ahead of the four before them.
 */
static void cbc_encrypt_staggered(const struct bcrypt_aes *aes, struct bcrypt_batch *batch,
				  size_t first, unsigned int order)
{
	size_t lanes = 1UL << order, lead = (lanes / 4 - 1) * STAGGER;

	for (size_t i = 4; i < lanes; i += 8)
		cbc_advance(aes, batch, first + i, 2, STAGGER);
	if (lanes == 16)
		cbc_advance(aes, batch, first + 8, 3, 2 * STAGGER);
	cbc_advance(aes, batch, first, order, aes->iv.sector_size - lead);
	if (lanes == 16)
		cbc_advance(aes, batch, first, 3, 2 * STAGGER);
	for (size_t i = 0; i < lanes; i += 8)
		cbc_advance(aes, batch, first + i, 2, STAGGER);
}

/*
 * A CBC chain costs the same time whether the lanes beside it are full or not, so the tail of a
 * batch runs as one group, with its spare lanes repeating the last sector. Lanes store in order:
 * even if the plaintext changes meanwhile, that sector is the output of one lane alone.
 */
static void cbc_encrypt(const struct bcrypt_aes *aes, struct bcrypt_batch *batch, size_t count)
{
	unsigned int order = aes->ops->lanes_log2;

	for (size_t first = 0; first < count; first += 1UL << order) {
		while (order && count - first <= 1UL << (order - 1))
			order--;
		if (aes->iv.sector_size == 4096 && order >= 3 && count - first >= 1UL << order) {
			cbc_encrypt_staggered(aes, batch, first, order);
			continue;
		}
		for (size_t i = count; i < first + (1UL << order); i++) {
			batch->sectors[i] = batch->sectors[count - 1];
			__builtin_memcpy(batch->ivs[i], batch->ivs[count - 1], BCRYPT_AES_BLOCK);
		}
		aes->ops->cbc_encrypt[order](&aes->data[BCRYPT_ENCRYPT], batch, first, 1UL << order,
					     aes->iv.sector_size);
	}
}

unsigned int bcrypt_aes_crypt_batch(const struct bcrypt_aes *aes, enum bcrypt_direction direction,
				    struct bcrypt_batch *batch, unsigned int listed)
{
	unsigned int count = bcrypt_batch_count(listed);
	unsigned int reach = count > 16 ? BCRYPT_BATCH_ENTRIES : count > 8 ? 32 : 16;
	const struct bcrypt_engine_ops *ops = aes->ops;

	/* The routines prefetch through these entries without knowing where the list ends. */
	for (unsigned int i = listed; i < reach; i++)
		batch->sectors[i].src = batch->sectors[listed - 1].src;
	batch->ahead = sizeof(struct bcrypt_sector) * 4096 >> __builtin_ctz(aes->iv.sector_size);

	for (unsigned int pass = 0; pass < aes->iv.method->passes; pass++)
		ops->ecb_encrypt(&aes->iv_key, batch->ivs, batch->ivs, count);

	if (aes->mode == BCRYPT_AES_XTS) {
		ops->ecb_encrypt(&aes->tweak_key, batch->ivs, batch->ivs, count);
		ops->xts[direction](&aes->data[direction], batch, 0, count, aes->iv.sector_size);
	} else if (direction == BCRYPT_DECRYPT) {
		ops->cbc_decrypt(&aes->data[direction], batch, 0, count, aes->iv.sector_size);
	} else {
		cbc_encrypt(aes, batch, count);
	}

	for (unsigned int i = count; i < listed; i++)
		batch->sectors[i - BCRYPT_BATCH_SECTORS] = batch->sectors[i];
	return listed - count;
}

void bcrypt_aes_crypt(const struct bcrypt_aes *aes, enum bcrypt_direction direction, void *dst,
		      const void *src, size_t count, uint64_t position)
{
	size_t size = aes->iv.sector_size;
	struct bcrypt_batch batch;
	unsigned int listed = 0;

	for (size_t next = 0; next < count || listed;) {
		for (; listed < BCRYPT_BATCH_ENTRIES && next < count; listed++, next++) {
			batch.sectors[listed].src = (const uint8_t *)src + next * size;
			batch.sectors[listed].dst = (uint8_t *)dst + next * size;
		}
		bcrypt_iv_seed(&aes->iv, (uint8_t *)batch.ivs, bcrypt_batch_count(listed),
			       position);
		listed = bcrypt_aes_crypt_batch(aes, direction, &batch, listed);
		position += BCRYPT_BATCH_SECTORS * (size / 512);
	}
}

void bcrypt_aes_ecb_encrypt(const struct bcrypt_aes *aes, void *dst, const void *src, size_t size)
{
	aes->ops->ecb_encrypt(&aes->data[BCRYPT_ENCRYPT], dst, src, size / BCRYPT_AES_BLOCK);
}
