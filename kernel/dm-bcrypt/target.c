// SPDX-License-Identifier: GPL-2.0-or-later
/* The methods that device-mapper calls. target.h has a map of the module. */
#include <crypto/skcipher.h>
#include <linux/backing-dev.h>
#include <linux/blkdev.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "compat.h"
#include "target.h"

/* Safe on a half-built target. */
static void free_target(struct bcrypt_target *target)
{
	bcrypt_io_destroy(target);
	bcrypt_cipher_destroy(&target->cipher);
	if (target->dev)
		dm_put_device(target->ti, target->dev);
	free_percpu(target->counters);
	kfree(target->cipher_text);
	kfree(target->key_reference);
	kfree_sensitive(target);
}

static int bcrypt_ctr(struct dm_target *ti, unsigned int argc, char **argv)
{
	struct bcrypt_target *target = kzalloc(sizeof(*target), GFP_KERNEL);
	int err;

	if (target) {
		target->ti = ti;
		err = bcrypt_table_read(target, argc, argv);
	}
	if (argc > BCRYPT_KEY_ARGUMENT)
		bcrypt_key_hide(argv[BCRYPT_KEY_ARGUMENT]);
	if (!target) {
		ti->error = "Cannot allocate the target";
		return -ENOMEM;
	}
	if (err)
		goto fail;

	target->counters = alloc_percpu(struct bcrypt_counters);
	err = target->counters ? bcrypt_io_init(target) : -ENOMEM;
	if (!err)
		err = bcrypt_gate_init(target);
	if (err) {
		ti->error = "Cannot allocate the workers and the page reserve";
		goto fail;
	}

	ti->private = target;
	ti->num_flush_bios = 1;
	ti->limit_swap_bios = true;
	ti->accounts_remapped_io = true;
	return 0;

fail:
	free_target(target);
	return err;
}

static void bcrypt_dtr(struct dm_target *ti)
{
	bcrypt_gate_destroy(ti->private);
	free_target(ti->private);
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

static int bcrypt_map(struct dm_target *ti, struct bio *bio)
{
	struct bcrypt_target *target = ti->private;
	struct bcrypt_io *io;

	/* Device-mapper sends a flush without data. It needs no key, so it passes a shut gate. */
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
		if (bio->bi_iter.bi_size > BCRYPT_MAX_IO_SIZE) {
			/* It was made for the limits of an earlier table, and cannot be split. */
			if (unlikely(bcrypt_is_atomic(bio))) {
				bcrypt_count_error(target, bio);
				return DM_MAPIO_KILL;
			}
			dm_accept_partial_bio(bio, BCRYPT_MAX_IO_SIZE >> SECTOR_SHIFT);
		}
		if (likely(has_whole_sectors(target, bio)))
			break;
		DMERR_LIMIT("%s: the request at sector %llu is not made of whole sectors",
			    dm_table_device_name(ti->table), (u64)bio->bi_iter.bi_sector);
		bcrypt_count_error(target, bio);
		return DM_MAPIO_KILL;
	case REQ_OP_DISCARD:
		/* Whole sectors too, but split at the granules of the device, wherever they lie. */
		break;
	default:
		return DM_MAPIO_KILL;
	}

	io = dm_per_bio_data(bio, ti->per_io_data_size);
	io->target = target;
	io->bio = bio;
	io->fetched = false;
	return bcrypt_gate_admit(io);
}

/*
 * A noflush suspend takes the held requests back, and gives them to whichever table is live after
 * the resume. Any other suspend waits for them, until the key is set: failing them would lose data.
 */
static void bcrypt_presuspend(struct dm_target *ti)
{
	if (dm_noflush_suspending(ti))
		bcrypt_gate_end_held(ti->private, BLK_STS_DM_REQUEUE);
}

/*
 * Writers that wait for the key could use up the machine's dirty pages, and so stall every other
 * disk. With this the device's max_ratio binds them. Linux 6.1 has no sysfs file for it.
 */
static void bcrypt_resume(struct dm_target *ti)
{
	const struct bcrypt_gate *gate = &((struct bcrypt_target *)ti->private)->gate;

	if ((gate->key_timeout || gate->idle_timeout) && !gate->fail_when_locked)
		dm_disk(dm_table_get_md(ti->table))->bdi->capabilities |= BDI_CAP_STRICTLIMIT;
}

/* Only a removal gets here without having waited for held requests. */
static void bcrypt_postsuspend(struct dm_target *ti)
{
	bcrypt_gate_end_held(ti->private, BLK_STS_IOERR);
}

static void print_status(const struct bcrypt_target *target, char *result, unsigned int maxlen)
{
	s64 idle_left = bcrypt_gate_idle_seconds_left(&target->gate);
	s64 key_left = bcrypt_gate_key_seconds_left(&target->gate);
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

	if (target->cipher.aes)
		DMEMIT("engine=%s", bcrypt_batch_engine_name());
	else
		DMEMIT("engine=capi:%s", crypto_skcipher_driver_name(target->cipher.tfm));
	DMEMIT(" state=%s encrypted=%llu decrypted=%llu errors=%llu",
	       READ_ONCE(target->gate.locked) ? "locked" : "active", sum.sectors[BCRYPT_ENCRYPT],
	       sum.sectors[BCRYPT_DECRYPT], sum.errors);
	if (key_left >= 0)
		DMEMIT(" key_left=%lld", key_left);
	if (idle_left >= 0)
		DMEMIT(" idle_left=%lld", idle_left);
	DMEMIT(" handed_over=%llu pool_waits=%llu", sum.handed_over, sum.pool_waits);
}

static void bcrypt_status(struct dm_target *ti, status_type_t type, unsigned int flags,
			  char *result, unsigned int maxlen)
{
	const struct bcrypt_target *target = ti->private;
	unsigned int sz = 0;

	switch (type) {
	case STATUSTYPE_INFO:
		print_status(target, result, maxlen);
		break;
	case STATUSTYPE_TABLE:
		bcrypt_table_print(target, result, maxlen);
		break;
	case STATUSTYPE_IMA:
		DMEMIT_TARGET_NAME_VERSION(ti->type);
		DMEMIT(",cipher_string=%s,key_size=%u,sector_size=%u,allow_discards=%c;",
		       target->cipher_text, target->cipher.key_size, target->cipher.iv.sector_size,
		       ti->num_discard_bios ? 'y' : 'n');
		break;
	}
}

static int set_key(struct bcrypt_target *target, const char *text)
{
	char *error = "Key is not the one that this table was loaded with";
	struct bcrypt_key *key = bcrypt_key_read(text, &error);
	int err = PTR_ERR_OR_ZERO(key);

	if (!err) {
		err = bcrypt_gate_unlock(target, key);
		bcrypt_key_free(key);
		if (err != -EKEYREJECTED)
			error = "Cipher does not take the key";
	}
	if (err)
		DMWARN("%s: key set: %s", dm_table_device_name(target->ti->table), error);
	return err;
}

static int bcrypt_message(struct dm_target *ti, unsigned int argc, char **argv, char *result,
			  unsigned int maxlen)
{
	/* Reclaim must not wait for writes that only this message can let through. */
	unsigned int flags = memalloc_noio_save();
	bool about_key = argc >= 2 && !strcasecmp(argv[0], "key");
	int err = -EINVAL;

	if (about_key && argc == 2 && !strcasecmp(argv[1], "wipe"))
		err = bcrypt_gate_lock(ti->private);
	else if (about_key && argc == 3 && !strcasecmp(argv[1], "set"))
		err = set_key(ti->private, argv[2]);
	else
		DMWARN("%s: the messages are \"key wipe\" and \"key set <key>\"",
		       dm_table_device_name(ti->table));
	for (unsigned int i = 2; i < argc; i++)
		bcrypt_key_hide(argv[i]);
	memalloc_noio_restore(flags);
	return err;
}

static int bcrypt_iterate_devices(struct dm_target *ti, iterate_devices_callout_fn fn, void *data)
{
	struct bcrypt_target *target = ti->private;

	return fn(ti, target->dev, target->start, ti->len, data);
}

/* @limits arrives as the device's. Larger blocks there change the limits, but not the data. */
static void bcrypt_io_hints(struct dm_target *ti, struct queue_limits *limits)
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
	bcrypt_limit_atomic_writes(limits, target->dev->bdev, BCRYPT_MAX_IO_SIZE);
}

static struct target_type bcrypt_target_type = {
	.name = "bcrypt",
	.version = { 1, 0, 0 },
	.features = DM_TARGET_ATOMIC_WRITES,
	.module = THIS_MODULE,
	.ctr = bcrypt_ctr,
	.dtr = bcrypt_dtr,
	.map = bcrypt_map,
	.presuspend = bcrypt_presuspend,
	.postsuspend = bcrypt_postsuspend,
	.resume = bcrypt_resume,
	.status = bcrypt_status,
	.message = bcrypt_message,
	.iterate_devices = bcrypt_iterate_devices,
	.io_hints = bcrypt_io_hints,
};

static int __init bcrypt_init(void)
{
	int err = bcrypt_batch_choose_engine();

	return err ? err : dm_register_target(&bcrypt_target_type);
}

static void __exit bcrypt_exit(void)
{
	dm_unregister_target(&bcrypt_target_type);
}

module_init(bcrypt_init);
module_exit(bcrypt_exit);

MODULE_DESCRIPTION(DM_NAME " target for block encryption with AES over many sectors at once");
MODULE_LICENSE("GPL");
