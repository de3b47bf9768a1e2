// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's side of the engine: choosing it, keying it, and feeding it the sectors of a bio. */
#include <crypto/hash.h>
#include <linux/device-mapper.h>
#include <linux/fips.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "cipher.h"
#include "compat.h"

static char *wanted_engine = "auto";
module_param_named(engine, wanted_engine, charp, 0444);
MODULE_PARM_DESC(engine,
		 "AES engine: auto (default), vaes-avx512, vaes-avx2, aesni, armv8-aes or none");

static const struct bcrypt_engine *engine __ro_after_init;

int __init bcrypt_batch_choose_engine(void)
{
	struct bcrypt_selftest *scratch = vmalloc(sizeof(*scratch));
	bool any = !strcmp(wanted_engine, "auto");
	/* The kernel may have been told not to use a feature that the CPU still shows. */
	unsigned int features =
		fips_enabled ? 0 : bcrypt_cpu_features() & ~bcrypt_barred_features();

	if (!scratch)
		return -ENOMEM;
	for (unsigned int i = 0; (engine = bcrypt_engine_at(features, i)); i++) {
		struct bcrypt_simd simd;
		bool passes;

		if (!any && strcmp(wanted_engine, engine->name))
			continue;
		bcrypt_simd_begin(&simd);
		passes = bcrypt_engine_passes(engine, scratch);
		bcrypt_simd_end(&simd);
		if (passes)
			break;
		DMWARN("engine %s failed its known-answer test and will not be used", engine->name);
	}
	vfree(scratch);

	if (!engine && !any && strcmp(wanted_engine, "none")) {
		DMERR("this CPU has no engine '%s'; see modinfo dm-bcrypt, or leave the parameter out",
		      wanted_engine);
		return -EINVAL;
	}
	DMINFO("AES runs on %s", engine ? engine->name : "the crypto API");
	return 0;
}

const char *bcrypt_batch_engine_name(void)
{
	return engine->name;
}

static struct bcrypt_aes_params engine_params(const struct bcrypt_cipher *cipher)
{
	return (struct bcrypt_aes_params){
		.mode = cipher->mode,
		.iv_method = cipher->iv.method,
		.key_size = cipher->key_size,
		.hashed_key_size = cipher->iv_hash ? crypto_shash_digestsize(cipher->iv_hash) : 0,
		.sector_size = cipher->iv.sector_size,
		.iv_large_sectors = cipher->iv.large_sectors,
	};
}

int bcrypt_batch_init(struct bcrypt_cipher *cipher, const struct bcrypt_cipher_spec *spec,
		      char **error)
{
	struct bcrypt_aes_params params;

	if (!engine || spec->api_only)
		return 0;
	if (!strcmp(spec->algorithm, "cbc(aes)"))
		cipher->mode = BCRYPT_AES_CBC;
	else if (!strcmp(spec->algorithm, "xts(aes)"))
		cipher->mode = BCRYPT_AES_XTS;
	else
		return 0;

	if (spec->iv_hash) {
		struct crypto_shash *hash = crypto_alloc_shash(spec->iv_hash, 0, 0);

		if (IS_ERR(hash)) {
			*error = "Kernel has no such hash";
			return PTR_ERR(hash);
		}
		cipher->iv_hash = hash;
	}
	params = engine_params(cipher);
	if (!bcrypt_aes_supports(&params))
		return 0;

	/* The round keys need 16-byte alignment, which kmalloc promises for powers of two. */
	cipher->aes = kzalloc(roundup_pow_of_two(sizeof(*cipher->aes)), GFP_KERNEL);
	if (!cipher->aes) {
		*error = "Cannot allocate the round keys";
		return -ENOMEM;
	}
	return 0;
}

int bcrypt_batch_set_key(struct bcrypt_cipher *cipher, const struct bcrypt_key *key)
{
	struct bcrypt_aes_params params = engine_params(cipher);
	u8 digest[HASH_MAX_DIGESTSIZE];
	struct bcrypt_simd simd;
	int err = 0;

	params.key = key->bytes;
	params.hashed_key = digest;
	if (cipher->iv_hash)
		err = crypto_shash_tfm_digest(cipher->iv_hash, key->bytes, key->size, digest);
	if (!err) {
		bcrypt_simd_begin(&simd);
		err = bcrypt_aes_init(cipher->aes, engine, &params) ? 0 : -EINVAL;
		bcrypt_simd_end(&simd);
	}
	memzero_explicit(digest, sizeof(digest));
	return err;
}

/* One stretch without preemption: 16 KiB with 512-byte sectors, and at most 128 KiB. */
static noinline_for_stack unsigned int run_batch(const struct bcrypt_cipher *cipher,
						 enum bcrypt_direction direction,
						 struct bcrypt_batch *batch, unsigned int listed)
{
	struct bcrypt_simd simd bcrypt_uninitialized;

	bcrypt_simd_begin(&simd);
	listed = bcrypt_aes_crypt_batch(cipher->aes, direction, batch, listed);
	bcrypt_simd_end(&simd);
	return listed;
}

/* A place in a list of extents. Engines exist only on 64-bit CPUs, where every page is mapped. */
struct cursor {
	const struct bcrypt_extent *extent;
	struct bvec_iter iter; /* what follows @src_end */
	const struct bio_vec *out; /* the page after that of @dst */
	u8 *src, *src_end, *dst;
};

/* Lists sectors of @size bytes until the batch is full. Returns how many it then has. */
static unsigned int list_sectors(struct bcrypt_batch *batch, unsigned int listed, struct cursor *at,
				 const struct list_head *extents, unsigned int size)
{
	for (; listed < BCRYPT_BATCH_ENTRIES; listed++) {
		if (at->src == at->src_end) {
			struct bio_vec vec;

			if (!at->iter.bi_size) {
				if (list_is_last(&at->extent->link, extents))
					break;
				at->extent = list_next_entry(at->extent, link);
				at->iter = at->extent->iter;
				at->out = at->extent->out;
				at->dst = NULL;
			}
			vec = mp_bvec_iter_bvec(at->extent->vecs, at->iter);
			at->src = page_address(vec.bv_page) + vec.bv_offset;
			at->src_end = at->src + vec.bv_len;
			bvec_iter_advance_single(at->extent->vecs, &at->iter, vec.bv_len);
		}
		if (!at->out)
			at->dst = at->src;
		else if (!offset_in_page(at->dst))
			at->dst = page_address((at->out++)->bv_page);
		batch->sectors[listed] = (struct bcrypt_sector){ at->src, at->dst };
		at->src += size;
		at->dst += size;
	}
	return listed;
}

static noinline_for_stack void convert(const struct bcrypt_cipher *cipher,
				       const struct list_head *extents, struct bcrypt_batch *batch)
{
	const struct bcrypt_extent *seeding = list_first_entry(extents, struct bcrypt_extent, link);
	enum bcrypt_direction direction = seeding->out ? BCRYPT_ENCRYPT : BCRYPT_DECRYPT;
	struct cursor at = { .extent = seeding, .iter = seeding->iter, .out = seeding->out };
	const struct bcrypt_iv *iv = &cipher->aes->iv;
	unsigned int shift = __ffs(iv->sector_size), listed = 0;
	unsigned int seeded = 0; /* bytes of @seeding, which lags behind what is listed */

	while ((listed = list_sectors(batch, listed, &at, extents, iv->sector_size))) {
		for (unsigned int i = 0, run; i < bcrypt_batch_count(listed); i += run) {
			if (seeded == seeding->iter.bi_size) {
				seeding = list_next_entry(seeding, link);
				seeded = 0;
			}
			run = min(bcrypt_batch_count(listed) - i,
				  (seeding->iter.bi_size - seeded) >> shift);
			bcrypt_iv_seed(iv, batch->ivs[i], run,
				       seeding->position + (seeded >> SECTOR_SHIFT));
			seeded += run << shift;
		}
		listed = run_batch(cipher, direction, batch, listed);
	}
}

void bcrypt_batch_convert(const struct bcrypt_cipher *cipher, const struct list_head *extents)
{
	struct bcrypt_batch batch bcrypt_uninitialized; /* nearly all that one frame may hold */

	convert(cipher, extents, &batch);
}
