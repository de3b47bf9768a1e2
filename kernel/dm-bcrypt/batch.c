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
MODULE_PARM_DESC(engine, "AES engine: auto (default), vaes-avx512, vaes-avx2, aesni or none");

static const struct bcrypt_engine *engine __ro_after_init;

/* The kernel may have been told not to use a feature that CPUID still shows. */
static enum bcrypt_cpu_level __init usable_level(void)
{
	enum bcrypt_cpu_level allowed = BCRYPT_CPU_HIGHEST;

	if (fips_enabled || !bcrypt_cpu_has(AES))
		allowed = BCRYPT_CPU_NONE;
	else if (!bcrypt_cpu_has(AVX2) || !bcrypt_cpu_has(VAES))
		allowed = BCRYPT_CPU_AESNI;
	else if (!bcrypt_cpu_has(VPCLMULQDQ))
		allowed = BCRYPT_CPU_VAES_WITHOUT_CLMUL;
	else if (!bcrypt_cpu_has(AVX512BW))
		allowed = BCRYPT_CPU_VAES_AVX2;
	return min_t(enum bcrypt_cpu_level, allowed, bcrypt_cpu_level());
}

int __init bcrypt_batch_choose_engine(void)
{
	struct bcrypt_selftest *scratch = vmalloc(sizeof(*scratch));
	bool any = !strcmp(wanted_engine, "auto");
	enum bcrypt_cpu_level level = usable_level();

	if (!scratch)
		return -ENOMEM;
	for (unsigned int i = 0; (engine = bcrypt_engine_at(level, i)); i++) {
		bool passes;

		if (!any && strcmp(wanted_engine, engine->name))
			continue;
		bcrypt_fpu_begin();
		passes = bcrypt_engine_passes(engine, scratch);
		bcrypt_fpu_end();
		if (passes)
			break;
		DMWARN("engine %s failed its known-answer test and will not be used", engine->name);
	}
	vfree(scratch);

	if (!engine && !any && strcmp(wanted_engine, "none")) {
		DMERR("engine %s is not available on this CPU; leave the parameter out",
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
	int err = 0;

	params.key = key->bytes;
	params.hashed_key = digest;
	if (cipher->iv_hash)
		err = crypto_shash_tfm_digest(cipher->iv_hash, key->bytes, key->size, digest);
	if (!err) {
		bcrypt_fpu_begin();
		err = bcrypt_aes_init(cipher->aes, engine, &params) ? 0 : -EINVAL;
		bcrypt_fpu_end();
	}
	memzero_explicit(digest, sizeof(digest));
	return err;
}

/* Engines exist only on 64-bit CPUs, where every page is mapped. */
void bcrypt_batch_convert(const struct bcrypt_cipher *cipher, const struct bio_vec *vecs,
			  struct bvec_iter iter, const struct bio_vec *out, u64 position)
{
	const unsigned int size = cipher->iv.sector_size;
	struct bcrypt_batch batch bcrypt_uninitialized;
	u8 *src = NULL, *src_end = NULL, *dst = NULL;
	unsigned int left = iter.bi_size, listed = 0;

	while (left || listed) {
		for (; listed < BCRYPT_BATCH_ENTRIES && left; listed++, left -= size) {
			if (src == src_end) {
				struct bio_vec vec = mp_bvec_iter_bvec(vecs, iter);

				src = page_address(vec.bv_page) + vec.bv_offset;
				src_end = src + vec.bv_len;
				bvec_iter_advance_single(vecs, &iter, vec.bv_len);
			}
			if (!out)
				dst = src;
			else if (!offset_in_page(dst))
				dst = page_address((out++)->bv_page);
			batch.sectors[listed].src = src;
			batch.sectors[listed].dst = dst;
			src += size;
			dst += size;
		}

		/* One batch is one stretch without preemption: some 16 KiB, and at most 128. */
		bcrypt_fpu_begin();
		listed = bcrypt_aes_crypt_batch(cipher->aes, out ? BCRYPT_ENCRYPT : BCRYPT_DECRYPT,
						&batch, listed, position);
		bcrypt_fpu_end();
		position += BCRYPT_BATCH_SECTORS * (size >> SECTOR_SHIFT);
	}
}
