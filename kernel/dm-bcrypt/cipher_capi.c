// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Ciphers of the kernel's crypto API, one request for each sector.
 *
 * A job owns one request slot, which is all that a synchronous driver needs. With an asynchronous
 * driver, the job tries to allocate more slots, fills them, and continues when all have completed.
 * So it never waits, for the driver or for memory.
 */
#include <crypto/skcipher.h>
#include <linux/highmem.h>
#include <linux/scatterlist.h>
#include <linux/slab.h>

#include "cipher.h"
#include "compat.h"

#define MAX_IV_SIZE 32
#define MORE_SLOTS 31

struct slot {
	struct scatterlist data;
	u8 iv[MAX_IV_SIZE] __aligned(8);
	u8 block[MAX_IV_SIZE];
	struct skcipher_request request; /* followed by the driver's context */
};

static size_t slot_size(const struct bcrypt_cipher *cipher)
{
	return ALIGN(sizeof(struct slot) + crypto_skcipher_reqsize(cipher->tfm),
		     __alignof__(struct slot));
}

size_t bcrypt_capi_job_room(const struct bcrypt_cipher *cipher)
{
	return slot_size(cipher) + __alignof__(struct slot);
}

static int init_iv(struct bcrypt_cipher *cipher, char **error)
{
	const char *name = crypto_tfm_alg_name(crypto_skcipher_tfm(cipher->tfm));
	unsigned int size = crypto_skcipher_ivsize(cipher->tfm);
	struct bcrypt_iv *iv = &cipher->iv;
	struct crypto_sync_skcipher *tfm;

	if (!size) {
		iv->method = NULL;
		return 0;
	}
	iv->size = max(size, 8U);
	iv->block_size = crypto_skcipher_blocksize(cipher->tfm);
	if (!iv->method) {
		*error = "Cipher needs an IV method";
		return -EINVAL;
	}
	if (size > MAX_IV_SIZE || !is_power_of_2(iv->block_size) || iv->block_size > SECTOR_SIZE) {
		*error = "Cipher has an IV or block size that is not supported";
		return -EINVAL;
	}
	if (iv->method->cbc_only && !strstarts(name, "cbc(")) {
		*error = "IV method works only with CBC";
		return -EINVAL;
	}
	if (iv->method->key != BCRYPT_IV_DATA_KEY)
		return 0;

	if (iv->block_size != iv->size) {
		*error = "IV method needs a cipher whose IV is one block";
		return -EINVAL;
	}
	tfm = crypto_alloc_sync_skcipher(name, 0, CRYPTO_ALG_ALLOCATES_MEMORY);
	if (IS_ERR(tfm)) {
		*error = "IV method needs a synchronous driver for the cipher";
		return PTR_ERR(tfm);
	}
	cipher->iv_tfm = tfm;
	return 0;
}

int bcrypt_capi_init(struct bcrypt_cipher *cipher, const struct bcrypt_cipher_spec *spec,
		     char **error)
{
	char name[CRYPTO_MAX_ALG_NAME];
	struct crypto_skcipher *tfm;
	int length;

	if (spec->iv_hash)
		length = snprintf(name, sizeof(name), "essiv(%s,%s)", spec->algorithm,
				  spec->iv_hash);
	else
		length = snprintf(name, sizeof(name), "%s", spec->algorithm);
	if (length >= sizeof(name)) {
		*error = "Cipher name is too long";
		return -EINVAL;
	}

	/*
	 * Asynchronous drivers are allowed: the SIMD ones count as such. Drivers that allocate for
	 * each request are not, because swap has to work when memory has run out.
	 */
	tfm = crypto_alloc_skcipher(name, 0, CRYPTO_ALG_ALLOCATES_MEMORY);
	if (IS_ERR(tfm)) {
		*error = spec->iv_hash ? "Kernel cannot use this cipher with this ESSIV hash" :
					 "Kernel has no such cipher";
		return PTR_ERR(tfm);
	}
	cipher->tfm = tfm;
	return init_iv(cipher, error);
}

int bcrypt_capi_set_key(struct bcrypt_cipher *cipher, const struct bcrypt_key *key)
{
	int err = crypto_skcipher_setkey(cipher->tfm, key->bytes, key->size);

	if (err || !cipher->iv_tfm)
		return err;
	return crypto_sync_skcipher_setkey(cipher->iv_tfm, key->bytes, key->size);
}

/* CBC turns a block of zeros into the encryption of its IV. */
static noinline int encrypt_iv(const struct bcrypt_cipher *cipher, struct slot *slot)
{
	SYNC_SKCIPHER_REQUEST_ON_STACK(request, cipher->iv_tfm);
	unsigned int size = cipher->iv.size;
	int err = 0;

	sg_init_one(&slot->data, slot->block, size);
	skcipher_request_set_sync_tfm(request, cipher->iv_tfm);
	skcipher_request_set_callback(request, 0, NULL, NULL);
	for (unsigned int pass = 0; pass < cipher->iv.method->passes && !err; pass++) {
		memset(slot->block, 0, size);
		skcipher_request_set_crypt(request, &slot->data, &slot->data, size, slot->iv);
		err = crypto_skcipher_encrypt(request);
		memcpy(slot->iv, slot->block, size);
	}
	skcipher_request_zero(request);
	return err;
}

static void request_done(bcrypt_completion_arg *arg, int err)
{
	struct bcrypt_capi_job *job = bcrypt_completion_data(arg);

	/* The request has only moved from the driver's backlog to its queue. */
	if (err == -EINPROGRESS)
		return;
	if (err)
		WRITE_ONCE(job->error, err);
	if (atomic_dec_and_test(&job->pending))
		job->wake(job);
}

/*
 * Some drivers read their input twice, and the page of a write may change in between, which would
 * garble the whole sector. So they get a copy, made so late that it is still in the CPU's cache.
 */
static void copy_sector(struct bcrypt_capi_job *job, struct bio_vec *vec, unsigned int size)
{
	struct page *page = job->left.out[job->written / PAGE_SIZE].bv_page;
	unsigned int offset = offset_in_page(job->written), first = min(vec->bv_len, size);

	memcpy_page(page, offset, vec->bv_page, vec->bv_offset, first);
	if (unlikely(first < size)) /* one vector, but two pages */
		memcpy_page(page, offset + first, vec->bv_page + 1, 0, size - first);
	vec->bv_page = page;
	vec->bv_offset = offset;
	job->written += size;
}

static int submit_sector(struct bcrypt_capi_job *job, struct slot *slot)
{
	const struct bcrypt_cipher *cipher = job->cipher;
	struct bio_vec vec = bvec_iter_bvec(job->left.vecs, job->left.iter);
	unsigned int size = cipher->iv.sector_size;

	if (cipher->iv.method)
		bcrypt_iv_seed(&cipher->iv, slot->iv, 1, job->left.position);
	if (cipher->iv_tfm) {
		int err = encrypt_iv(cipher, slot);

		if (err)
			return err;
	}
	job->left.position += size >> SECTOR_SHIFT;
	bvec_iter_advance_single(job->left.vecs, &job->left.iter, size);
	if (job->left.out)
		copy_sector(job, &vec, size);

	sg_init_table(&slot->data, 1);
	sg_set_page(&slot->data, vec.bv_page, size, vec.bv_offset);
	skcipher_request_set_tfm(&slot->request, cipher->tfm);
	/* Never MAY_SLEEP: it would allow GFP_KERNEL, and so reclaim through this very device. */
	skcipher_request_set_callback(&slot->request, CRYPTO_TFM_REQ_MAY_BACKLOG, request_done,
				      job);
	skcipher_request_set_crypt(&slot->request, &slot->data, &slot->data, size, slot->iv);
	return job->left.out ? crypto_skcipher_encrypt(&slot->request) :
			       crypto_skcipher_decrypt(&slot->request);
}

static struct slot *own_slot(struct bcrypt_capi_job *job)
{
	return PTR_ALIGN((void *)(job + 1), __alignof__(struct slot));
}

static struct slot *further_slot(struct bcrypt_capi_job *job, unsigned int index)
{
	size_t size = slot_size(job->cipher);

	if (!job->more_slots)
		job->more_slots = kmalloc_array(MORE_SLOTS, size, GFP_NOWAIT | __GFP_NOWARN);
	return job->more_slots && index < MORE_SLOTS ? job->more_slots + index * size : NULL;
}

static bool has_work(const struct bcrypt_capi_job *job)
{
	return job->left.iter.bi_size && !READ_ONCE(job->error);
}

/* Submits until the slots or the sectors run out. Returns how many requests the driver kept. */
static unsigned int fill_slots(struct bcrypt_capi_job *job, bool may_sleep)
{
	struct slot *slot = own_slot(job);
	unsigned int kept = 0;

	while (slot && has_work(job)) {
		int err = submit_sector(job, slot);

		if (err == -EBUSY) /* kept, but the driver wants no more */
			return kept + 1;
		if (err == -EINPROGRESS) {
			slot = has_work(job) ? further_slot(job, kept) : NULL;
			kept++;
		} else if (err) {
			WRITE_ONCE(job->error, err);
		}
		if (may_sleep)
			cond_resched();
	}
	return kept;
}

int bcrypt_capi_run(struct bcrypt_capi_job *job, bool may_sleep)
{
	/*
	 * Completions count @pending down from zero while the slots are being filled, so none can
	 * bring it to zero before the number of kept requests has been added.
	 */
	while (has_work(job)) {
		unsigned int kept = fill_slots(job, may_sleep);

		if (kept && atomic_add_return(kept, &job->pending))
			return -EINPROGRESS;
	}
	/* Drivers leave tweaks and hash states in their contexts. */
	memzero_explicit(own_slot(job), slot_size(job->cipher));
	kfree_sensitive(job->more_slots);
	return job->error ? -EIO : 0;
}
