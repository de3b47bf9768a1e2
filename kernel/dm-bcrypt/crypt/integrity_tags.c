// SPDX-License-Identifier: GPL-2.0-or-later
/* The device below, usually dm-integrity, keeps each sector's tag and random IV as its metadata. */
#include "crypt.h"

#ifdef CONFIG_BLK_DEV_INTEGRITY
/* Returns what is wrong, or NULL. */
static char *fit_to_device(struct bcrypt_target *target, unsigned int declared)
{
	const struct blk_integrity *profile = blk_get_integrity(target->dev->bdev->bd_disk);
	struct bcrypt_generic *cipher = target->cipher.generic;
	unsigned int iv_size = cipher->random_iv ? cipher->iv.size : 0;
	unsigned int used = cipher->aead ? declared : iv_size;
	unsigned int room;

	if (!profile || !bcrypt_metadata_is_free(profile))
		return "Device keeps no metadata for tags or random IVs; use dm-integrity";
	if (1U << profile->interval_exp != cipher->iv.sector_size)
		return "Device keeps metadata for sectors of another size";
	room = bcrypt_metadata_size(profile);
	if (max(declared, used) > room || (BCRYPT_CRYPT_MINOR < 27 && min(declared, used) < room))
		return "Device keeps metadata of another size";
	if (used < iv_size ||
	    (cipher->aead && crypto_aead_setauthsize(cipher->aead, used - iv_size)))
		return "Cipher has no tags of this size";

	cipher->tag_size = used - iv_size;
	cipher->metadata_size = room;
	/* A request's metadata is one further page of its buffer. */
	target->max_io_size =
		rounddown_pow_of_two(min_t(unsigned long, PAGE_SIZE / room * cipher->iv.sector_size,
					   BCRYPT_MAX_IO_SIZE - PAGE_SIZE));
	return NULL;
}

int bcrypt_tags_attach(const struct bcrypt_generic *cipher, struct bio *bio, struct page *page)
{
	unsigned int size = bio->bi_iter.bi_size / cipher->iv.sector_size * cipher->metadata_size;
	/* There is no reserve for this, here or in dm-crypt, and a failed write would lose data. */
	struct bio_integrity_payload *payload =
		bio_integrity_alloc(bio, GFP_NOIO | __GFP_NOFAIL, 1);

	if (IS_ERR(payload))
		return PTR_ERR(payload);
	if (bio_integrity_add_page(bio, page, size, 0) != size)
		return -EIO;
	payload->bip_iter.bi_sector = bio->bi_iter.bi_sector;
	payload->bip_iter.bi_size = size; /* older kernels do not add it up */
	return 0;
}
#else
static char *fit_to_device(struct bcrypt_target *target, unsigned int declared)
{
	return "Kernel has no metadata for tags or random IVs";
}

int bcrypt_tags_attach(const struct bcrypt_generic *cipher, struct bio *bio, struct page *page)
{
	return -EOPNOTSUPP;
}
#endif

int bcrypt_tags_init(struct bcrypt_crypt *crypt)
{
	const struct bcrypt_generic *cipher = crypt->target.cipher.generic;
	char *problem = NULL;

	if (cipher && (cipher->aead || cipher->random_iv))
		problem = fit_to_device(&crypt->target, crypt->integrity.size);
	if (problem)
		crypt->target.ti->error = problem;
	return problem ? -EINVAL : 0;
}
