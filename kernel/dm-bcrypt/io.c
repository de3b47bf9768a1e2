// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A write is encrypted into pool pages and sent down in a bio of its own. A read goes down as it
 * is, and is decrypted in place on its way back.
 *
 * Each step runs where the request already is, if that is safe and short. Three queues, each with
 * a rescuer, take the rest:
 *
 *	decrypt		never waits for anything, so it also takes the steps that must not be held up
 *	encrypt		waits only for the device below, in submit_bio()
 *	pool		one worker, and the only place that waits for pages
 *
 * Pages come back when the device below completes a write. Getting a write there needs at most
 * the other two queues, so it never depends on the pool queue.
 */
#include <linux/blkdev.h>

#include "compat.h"
#include "target.h"

/* What an interrupt may spend on decryption: a few microseconds. */
#define MAX_ENGINE_SIZE_IN_INTERRUPT SZ_16K
#define MAX_CAPI_SIZE_IN_INTERRUPT SZ_4K

/* Smaller requests cost less to convert than to hand over. */
#define MIN_SHARED_ENGINE_SIZE SZ_64K
#define MIN_SHARED_CAPI_SIZE SZ_4K

#define SHARED_PER_CPU 4
#define TRIAL_INTERVAL 128
/* One pause of the task, or one worker that ran on its CPU, must not end the sharing. */
#define TRIALS_AFTER_SUCCESS 8

static enum bcrypt_direction direction_of(const struct bcrypt_io *io)
{
	return op_is_write(bio_op(io->bio)) ? BCRYPT_ENCRYPT : BCRYPT_DECRYPT;
}

static struct bcrypt_io *io_of_work(struct work_struct *work)
{
	return container_of(work, struct bcrypt_io, work);
}

static sector_t offset_of(const struct bcrypt_io *io)
{
	return dm_target_offset(io->target->ti, io->iter.bi_sector);
}

static void queue_step(struct bcrypt_io *io, struct workqueue_struct *queue, work_func_t step)
{
	INIT_WORK(&io->work, step);
	queue_work(queue, &io->work);
}

static void hand_over(struct bcrypt_io *io, work_func_t step)
{
	this_cpu_inc(io->target->counters->handed_over);
	queue_step(io, io->target->workers[direction_of(io)].queue, step);
}

/*
 * Whether another CPU should convert this request. That pays only if the task has more requests
 * to bring meanwhile, which a bio does not tell. So now and then one request is handed over as a
 * trial. If the same task is back before that one is converted, its queue is deep and the cipher
 * is behind, and it goes on handing over. Once the workers have enough, it converts too.
 */
static bool should_share(struct bcrypt_io *io)
{
	struct bcrypt_target *target = io->target;
	struct bcrypt_workers *workers = &target->workers[direction_of(io)];
	unsigned int other_cpus = num_online_cpus() - 1;
	unsigned int shared, trials;

	if (io->iter.bi_size < target->min_shared_size || !other_cpus)
		return false;

	/* These fields are hints. A race costs one needless hand-over, or saves one. */
	shared = atomic_read(&workers->shared);
	trials = READ_ONCE(workers->free_trials);
	if (shared) {
		if (READ_ONCE(workers->feeder) != current || shared >= SHARED_PER_CPU * other_cpus)
			return false;
		WRITE_ONCE(workers->free_trials, TRIALS_AFTER_SUCCESS);
	} else if (trials) {
		WRITE_ONCE(workers->free_trials, trials - 1);
	} else if (this_cpu_inc_return(target->counters->large_requests) % TRIAL_INTERVAL != 1) {
		return false;
	}
	WRITE_ONCE(workers->feeder, current);
	atomic_inc(&workers->shared);
	io->shared = true;
	return true;
}

static void end_sharing(struct bcrypt_io *io)
{
	if (io->shared)
		atomic_dec(&io->target->workers[direction_of(io)].shared);
	io->shared = false;
}

/* Once the bio has ended, both @io and the target may be gone. */
static void finish(struct bcrypt_io *io, blk_status_t status)
{
	struct bio *bio = io->bio;

	if (unlikely(status))
		bcrypt_count_error(io->target, bio);
	percpu_ref_put(&io->target->gate.users);
	bio->bi_status = status;
	bio->bi_end_io = io->dm_end_io;
	bio_endio(bio);
}

static void write_done(struct bio *write)
{
	struct bcrypt_io *io = container_of(write, struct bcrypt_io, write);
	blk_status_t status = write->bi_status;

	bio_uninit(write);
	bcrypt_pool_put(&io->target->pool, &io->buffer);
	finish(io, status);
}

/* Returns true for a write that is now ready to go down. Any other request has ended. */
static bool converted(struct bcrypt_io *io, int err)
{
	enum bcrypt_direction direction = direction_of(io);
	blk_status_t status = errno_to_blk_status(err);

	bcrypt_gate_put_key(&io->target->gate);
	end_sharing(io);
	if (likely(!err))
		this_cpu_add(io->target->counters->sectors[direction],
			     io->iter.bi_size >> SECTOR_SHIFT);
	else
		DMERR_LIMIT("%s: the cipher failed at sector %llu",
			    dm_table_device_name(io->target->ti->table), (u64)io->iter.bi_sector);

	if (direction == BCRYPT_DECRYPT) {
		finish(io, status);
	} else if (unlikely(err)) {
		io->write.bi_status = status;
		write_done(&io->write);
	}
	return direction == BCRYPT_ENCRYPT && !err;
}

static void submit_write(struct bcrypt_io *io)
{
	dm_submit_bio_remap(io->bio, &io->write);
}

static void submit_work(struct work_struct *work)
{
	submit_write(io_of_work(work));
}

static void job_work(struct work_struct *work)
{
	struct bcrypt_io *io = io_of_work(work);
	int err = bcrypt_capi_run(&io->job, true);

	if (err != -EINPROGRESS && converted(io, err))
		hand_over(io, submit_work);
}

/* A job holds the key, so not even a write's may queue behind a device that has stalled. */
static void wake_job(struct bcrypt_capi_job *job)
{
	struct bcrypt_io *io = container_of(job, struct bcrypt_io, job);

	this_cpu_inc(io->target->counters->handed_over);
	queue_step(io, bcrypt_prompt_queue(io->target), job_work);
}

static void readmit_work(struct work_struct *work)
{
	bcrypt_gate_readmit(io_of_work(work));
}

/* The device below kept this request, or the pages it needs, past the wiping of the key. */
static void missed_the_key(struct bcrypt_io *io)
{
	if (direction_of(io) == BCRYPT_ENCRYPT) {
		bio_uninit(&io->write);
		bcrypt_pool_put(&io->target->pool, &io->buffer);
	} else {
		io->fetched = true;
		io->bio->bi_end_io = io->dm_end_io;
	}
	end_sharing(io);
	hand_over(io, readmit_work);
}

static void convert(struct bcrypt_io *io, bool may_sleep)
{
	const struct bcrypt_cipher *cipher = &io->target->cipher;
	enum bcrypt_direction direction = direction_of(io);
	u64 position = offset_of(io) + io->target->iv_offset;
	bool writing = direction == BCRYPT_ENCRYPT;
	int err = 0;

	if (unlikely(!bcrypt_gate_get_key(&io->target->gate))) {
		missed_the_key(io);
		return;
	}
	if (cipher->aes) {
		bcrypt_batch_convert(cipher, io->bio->bi_io_vec, io->iter,
				     writing ? io->buffer.vecs : NULL, position);
	} else {
		/*
		 * Some drivers read their input twice, and the page of a write may change in
		 * between, which would garble the whole sector. So the crypto API works on a copy.
		 */
		if (writing)
			bio_copy_data(&io->write, io->bio);
		io->job = (struct bcrypt_capi_job){
			.cipher = cipher,
			.direction = direction,
			.vecs = writing ? io->buffer.vecs : io->bio->bi_io_vec,
			.iter = writing ? io->write.bi_iter : io->iter,
			.position = position,
			.wake = wake_job,
		};
		err = bcrypt_capi_run(&io->job, may_sleep);
	}
	if (err != -EINPROGRESS && converted(io, err))
		submit_write(io);
}

static unsigned int pages_of(const struct bcrypt_io *io)
{
	return DIV_ROUND_UP(io->iter.bi_size, PAGE_SIZE);
}

static void encrypt_into_buffer(struct bcrypt_io *io)
{
	struct bcrypt_target *target = io->target;
	struct bio_vec *vec = io->buffer.vecs;
	struct bio *write = &io->write;

	bio_init(write, target->dev->bdev, vec, io->buffer.pages, io->bio->bi_opf);
	write->bi_iter.bi_sector = target->start + offset_of(io);
	write->bi_ioprio = io->bio->bi_ioprio;
	write->bi_end_io = write_done;
	bcrypt_copy_write_hint(write, io->bio);
	for (unsigned int left = io->iter.bi_size; left; left -= vec->bv_len, vec++)
		__bio_add_page(write, vec->bv_page, min_t(unsigned int, left, PAGE_SIZE), 0);
	convert(io, true);
}

static void pool_work(struct work_struct *work)
{
	struct bcrypt_io *io = io_of_work(work);

	bcrypt_pool_wait(&io->target->pool, &io->buffer, pages_of(io));
	encrypt_into_buffer(io);
}

static void encrypt(struct bcrypt_io *io)
{
	struct bcrypt_target *target = io->target;

	/* A deep queue of writes to a fast device would otherwise never give up the CPU. */
	cond_resched();
	if (likely(bcrypt_pool_try_get(&target->pool, &io->buffer, pages_of(io)))) {
		encrypt_into_buffer(io);
		return;
	}
	/* The writes that hold the pages may sit in this task's bio list until it returns. */
	end_sharing(io);
	this_cpu_inc(target->counters->pool_waits);
	queue_step(io, target->pool_queue, pool_work);
}

static void encrypt_work(struct work_struct *work)
{
	encrypt(io_of_work(work));
}

static void decrypt_work(struct work_struct *work)
{
	convert(io_of_work(work), true);
}

static bool should_decrypt_here(struct bcrypt_io *io)
{
	bool engine = io->target->cipher.aes;

	if (engine ? !bcrypt_fpu_usable() : in_hardirq() || irqs_disabled())
		return false;
	if (in_task() && !irqs_disabled())
		return !should_share(io);
	return io->iter.bi_size <=
	       (engine ? MAX_ENGINE_SIZE_IN_INTERRUPT : MAX_CAPI_SIZE_IN_INTERRUPT);
}

static void read_done(struct bio *bio)
{
	struct bcrypt_io *io = bio->bi_private;

	if (unlikely(bio->bi_status))
		finish(io, bio->bi_status);
	else if (should_decrypt_here(io))
		convert(io, false); /* even a task may complete a bio under a spinlock */
	else
		hand_over(io, decrypt_work);
}

static void discard_done(struct bio *bio)
{
	finish(bio->bi_private, bio->bi_status);
}

/* Device-mapper finds its own state by the bio's address, and leaves bi_private to targets. */
static void pass_down(struct bcrypt_io *io, bio_end_io_t *done)
{
	struct bio *bio = io->bio;

	bio->bi_private = io;
	bio->bi_end_io = done;
	bio_set_dev(bio, io->target->dev->bdev);
	bio->bi_iter.bi_sector = io->target->start + offset_of(io);
	dm_submit_bio_remap(bio, NULL);
}

void bcrypt_io_start(struct bcrypt_io *io)
{
	struct bio *bio = io->bio;

	if (unlikely(io->fetched)) {
		convert(io, true);
		return;
	}
	io->iter = bio->bi_iter;
	io->dm_end_io = bio->bi_end_io;
	io->shared = false;
	/* Device-mapper would poll its own bio, which is not always the one that goes down. */
	bio_clear_polled(bio);

	if (bio_op(bio) == REQ_OP_READ)
		pass_down(io, read_done);
	else if (bio_op(bio) == REQ_OP_DISCARD)
		pass_down(io, discard_done);
	else if (should_share(io))
		hand_over(io, encrypt_work);
	else
		encrypt(io);
}

int bcrypt_io_init(struct bcrypt_target *target)
{
	static const char *const names[] = { "decrypt", "encrypt" };
	const char *device = dm_table_device_name(target->ti->table);
	size_t size = sizeof(struct bcrypt_io);

	if (!target->cipher.aes) {
		size += bcrypt_capi_job_room(&target->cipher);
		target->min_shared_size = MIN_SHARED_CAPI_SIZE;
	} else if (!bdev_rot(target->dev->bdev)) {
		target->min_shared_size = MIN_SHARED_ENGINE_SIZE;
	} else {
		/* No disk outruns the engine, and sharing would reorder its writes. */
		target->min_shared_size = UINT_MAX;
	}
	target->ti->per_io_data_size = size;

	for (unsigned int i = 0; i < ARRAY_SIZE(names); i++) {
		target->workers[i].queue = alloc_workqueue(
			"bcrypt-%s/%s", WQ_UNBOUND | WQ_MEM_RECLAIM,
			min_t(int, num_possible_cpus(), WQ_MAX_ACTIVE), names[i], device);
		if (!target->workers[i].queue)
			return -ENOMEM;
	}
	target->pool_queue = alloc_ordered_workqueue("bcrypt-pool/%s", WQ_MEM_RECLAIM, device);
	if (!target->pool_queue)
		return -ENOMEM;
	return bcrypt_pool_init(&target->pool);
}

void bcrypt_io_destroy(struct bcrypt_target *target)
{
	if (target->pool_queue)
		destroy_workqueue(target->pool_queue);
	for (unsigned int i = 0; i < ARRAY_SIZE(target->workers); i++)
		if (target->workers[i].queue)
			destroy_workqueue(target->workers[i].queue);
	bcrypt_pool_destroy(&target->pool);
}
