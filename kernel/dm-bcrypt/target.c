// SPDX-License-Identifier: GPL-2.0-or-later
/* The methods that both of our names share. target.h has a map of the module. */
#include <linux/blkdev.h>
#include <linux/slab.h>

#include "compat.h"
#include "target.h"

void bcrypt_target_init(struct bcrypt_target *target, struct dm_target *ti)
{
	target->ti = ti;
	target->max_io_size = BCRYPT_MAX_IO_SIZE;
	target->cipher.iv.sector_size = SECTOR_SIZE;
	ti->private = target;
	ti->num_flush_bios = 1;
	ti->limit_swap_bios = true;
	ti->accounts_remapped_io = true;
}

int bcrypt_target_open_device(struct bcrypt_target *target, const char *path)
{
	struct dm_target *ti = target->ti;
	int err = dm_get_device(ti, path, dm_table_get_mode(ti->table), &target->dev);

	if (err)
		ti->error = "Cannot open the device";
	return err;
}

int bcrypt_target_start(struct bcrypt_target *target)
{
	int err;

	target->counters = alloc_percpu(struct bcrypt_counters);
	err = target->counters ? bcrypt_io_init(target) : -ENOMEM;
	if (!err)
		err = bcrypt_key_state_init(target);
	if (err)
		target->ti->error = "Cannot allocate the workers and the page reserve";
	target->started = !err;
	return err;
}

void bcrypt_target_destroy(struct bcrypt_target *target)
{
	if (target->started)
		bcrypt_key_state_destroy(target);
	bcrypt_io_destroy(target);
	bcrypt_cipher_destroy(&target->cipher);
	if (target->dev)
		dm_put_device(target->ti, target->dev);
	free_percpu(target->counters);
	kfree(target->cipher_text);
	kfree(target->key_reference);
}

/* The queue limits ask for this, but nothing enforces them on bios made inside the kernel. */
static bool has_whole_sectors(const struct bcrypt_target *target, struct bio *bio)
{
	unsigned int bits = bio->bi_iter.bi_sector << SECTOR_SHIFT | bio->bi_iter.bi_size;
	struct bvec_iter iter;
	struct bio_vec vec;

	bio_for_each_bvec(vec, bio, iter)
		bits |= vec.bv_len;
	return IS_ALIGNED(bits, target->cipher.iv.sector_size);
}

int bcrypt_target_map(struct dm_target *ti, struct bio *bio)
{
	struct bcrypt_target *target = ti->private;
	struct bcrypt_io *io;

	/*
	 * A flush or a zone command has no data and needs no key, so it passes even while the
	 * mapping is locked.
	 */
	if (unlikely(!bio->bi_iter.bi_size)) {
		bio_set_dev(bio, target->dev->bdev);
		if (!(bio->bi_opf & REQ_PREFLUSH))
			bio->bi_iter.bi_sector =
				target->start + dm_target_offset(ti, bio->bi_iter.bi_sector);
		return DM_MAPIO_REMAPPED;
	}

	switch (bio_op(bio)) {
	case REQ_OP_READ:
	case REQ_OP_WRITE:
		if (bio->bi_iter.bi_size > target->max_io_size) {
			/* It was made for the limits of an earlier table, and cannot be split. */
			if (unlikely(bcrypt_is_atomic(bio) || bcrypt_is_zone_write(bio))) {
				bcrypt_count_error(target, bio);
				return DM_MAPIO_KILL;
			}
			dm_accept_partial_bio(bio, target->max_io_size >> SECTOR_SHIFT);
		}
		if (likely(has_whole_sectors(target, bio)))
			break;
		DMERR_LIMIT("%s: the request at sector %llu is not made of whole sectors",
			    dm_table_device_name(ti->table), (u64)bio->bi_iter.bi_sector);
		bcrypt_count_error(target, bio);
		return DM_MAPIO_KILL;
	case REQ_OP_DISCARD:
		/*
		 * Not checked: it is split at the device's discard granules, which need not be
		 * aligned to our sectors.
		 */
		break;
	default:
		return DM_MAPIO_KILL;
	}

	io = dm_per_bio_data(bio, ti->per_io_data_size);
	io->target = target;
	io->bio = bio;
	io->fetched = false;
	return bcrypt_io_admit(io);
}

int bcrypt_target_set_key(struct bcrypt_target *target, const struct bcrypt_key *key)
{
	struct bcrypt_io *io, *next;
	LIST_HEAD(released);
	int err = bcrypt_key_state_set(target, key, &released);

	list_for_each_entry_safe(io, next, &released, held.link) {
		bcrypt_io_start(io);
		cond_resched();
	}
	return err;
}

/*
 * A noflush suspend takes the held requests back, and gives them to whichever table is live after
 * the resume. Any other suspend waits for them, until the key is set: failing them would lose data.
 */
void bcrypt_target_presuspend(struct dm_target *ti)
{
	if (dm_noflush_suspending(ti))
		bcrypt_key_state_end_held(ti->private, BLK_STS_DM_REQUEUE);
}

/* Only a removal gets here without having waited for held requests. */
void bcrypt_target_postsuspend(struct dm_target *ti)
{
	bcrypt_key_state_end_held(ti->private, BLK_STS_IOERR);
}

void bcrypt_target_print_status(const struct bcrypt_target *target, char *result,
				unsigned int maxlen)
{
	s64 idle_left = bcrypt_key_state_idle_seconds_left(&target->key_state);
	s64 key_left = bcrypt_key_state_key_seconds_left(&target->key_state);
	struct bcrypt_counters sum = {};
	unsigned int sz = 0;
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct bcrypt_counters *counters = per_cpu_ptr(target->counters, cpu);

		sum.sectors[BCRYPT_ENCRYPT] += counters->sectors[BCRYPT_ENCRYPT];
		sum.sectors[BCRYPT_DECRYPT] += counters->sectors[BCRYPT_DECRYPT];
		sum.errors += counters->errors;
		sum.handed_over += counters->handed_over;
		sum.pool_waits += counters->pool_waits;
	}

	DMEMIT("engine=%s%s",
	       target->cipher.aes ? "" : "capi:", bcrypt_cipher_driver_name(&target->cipher));
	DMEMIT(" state=%s encrypted=%llu decrypted=%llu errors=%llu",
	       READ_ONCE(target->key_state.locked) ? "locked" : "active",
	       sum.sectors[BCRYPT_ENCRYPT], sum.sectors[BCRYPT_DECRYPT], sum.errors);
	if (key_left >= 0)
		DMEMIT(" key_left=%lld", key_left);
	if (idle_left >= 0)
		DMEMIT(" idle_left=%lld", idle_left);
	DMEMIT(" handed_over=%llu pool_waits=%llu", sum.handed_over, sum.pool_waits);
}

int bcrypt_target_iterate_devices(struct dm_target *ti, iterate_devices_callout_fn fn, void *data)
{
	struct bcrypt_target *target = ti->private;

	return fn(ti, target->dev, target->start, ti->len, data);
}

/*
 * @limits starts as those of the device below. If its blocks are larger than our sectors, the
 * limits follow it, and the ciphertext stays the same.
 */
void bcrypt_target_io_hints(struct dm_target *ti, struct queue_limits *limits)
{
	const struct bcrypt_target *target = ti->private;
	unsigned int size = target->cipher.iv.sector_size;

	limits->logical_block_size = max(limits->logical_block_size, size);
	limits->physical_block_size = max(limits->physical_block_size, size);
	limits->io_min = max(limits->io_min, size);
	/* A buffer aligned like this cannot have a sector across two pages. */
	limits->dma_alignment = max(limits->dma_alignment, limits->logical_block_size - 1);
	if (limits->discard_granularity)
		limits->discard_granularity = max(limits->discard_granularity, size);
	/* A write that is not split goes down as one bio with the same flags, so it stays atomic. */
	bcrypt_limit_atomic_writes(limits, target->dev->bdev, target->max_io_size);
}
