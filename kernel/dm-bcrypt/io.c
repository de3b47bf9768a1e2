// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A write is encrypted into pool pages and sent down in a bio of its own. A read goes down as it
 * is, and is decrypted in place on its way back.
 *
 * schedule.c chooses where the cipher runs. What cannot run where it is goes to one of three queues,
 * each with a rescuer:
 *
 *	decrypt		waits for no device, so it also takes the steps that must not be held up
 *	encrypt		waits only for the device below, in submit_bio()
 *	pool		one worker, and the only place that waits for pages
 *
 * Pages come back when the device below completes a write. Getting a write there needs at most
 * the other two queues, so it never depends on the pool queue.
 */
#include <linux/blkdev.h>

#include "compat.h"
#include "crypt/crypt.h"
#include "target.h"

static sector_t offset_of(const struct bcrypt_io *io)
{
	return dm_target_offset(io->target->ti, io->data.iter.bi_sector);
}

void bcrypt_io_hand_over(struct bcrypt_io *io, work_func_t step)
{
	this_cpu_inc(io->target->counters->handed_over);
	bcrypt_io_queue(io, io->target->scheduler.workers[bcrypt_direction_of(io)].queue, step);
}

void bcrypt_io_finish(struct bcrypt_io *io, blk_status_t status)
{
	struct bio *bio = io->bio;

	if (unlikely(status))
		bcrypt_count_error(io->target, bio);
	bcrypt_schedule_leave(io);
	percpu_ref_put(&io->target->key_state.users);
	bio->bi_status = status;
	bio->bi_end_io = io->dm_end_io;
	bio_endio(bio);
}

static void write_done(struct bio *write)
{
	struct bcrypt_io *io = container_of(write, struct bcrypt_io, buffer_bio);
	blk_status_t status = write->bi_status;

	bio_uninit(write);
	bcrypt_pool_put(&io->target->pool, &io->buffer);
	bcrypt_io_finish(io, status);
}

/* Returns true for a write that is now ready to go down. Any other request has ended. */
static bool converted(struct bcrypt_io *io, int err)
{
	enum bcrypt_direction direction = bcrypt_direction_of(io);
	blk_status_t status = errno_to_blk_status(err);

	if (likely(!err))
		this_cpu_add(io->target->counters->sectors[direction],
			     io->data.iter.bi_size >> SECTOR_SHIFT);
	else
		DMERR_LIMIT("%s: the cipher failed at sector %llu",
			    dm_table_device_name(io->target->ti->table),
			    (u64)io->data.iter.bi_sector);

	if (direction == BCRYPT_DECRYPT) {
		bcrypt_io_finish(io, status);
	} else if (unlikely(err)) {
		io->buffer_bio.bi_status = status;
		write_done(&io->buffer_bio);
	}
	return direction == BCRYPT_ENCRYPT && !err;
}

static void submit_write(struct bcrypt_io *io)
{
	dm_submit_bio_remap(io->bio, &io->buffer_bio);
}

static void submit_work(struct work_struct *work)
{
	submit_write(bcrypt_io_of_work(work));
}

static void job_work(struct work_struct *work)
{
	struct bcrypt_io *io = bcrypt_io_of_work(work);
	int err = bcrypt_capi_run(&io->job, true);

	if (err == -EINPROGRESS)
		return;
	bcrypt_key_state_put(&io->target->key_state);
	if (converted(io, err))
		bcrypt_io_hand_over(io, submit_work);
}

/*
 * A running job delays a wipe of the key. So even for a write it continues on the decrypt queue,
 * which a stalled device cannot block.
 */
static void wake_job(struct bcrypt_capi_job *job)
{
	struct bcrypt_io *io = container_of(job, struct bcrypt_io, job);

	this_cpu_inc(io->target->counters->handed_over);
	bcrypt_io_queue(io, bcrypt_prompt_queue(io->target), job_work);
}

static void readmit_work(struct work_struct *work)
{
	struct bcrypt_io *io = bcrypt_io_of_work(work);
	int verdict;

	percpu_ref_put(&io->target->key_state.users);
	verdict = bcrypt_io_admit(io);
	if (verdict != DM_MAPIO_SUBMITTED) {
		io->bio->bi_status = verdict == DM_MAPIO_KILL ? BLK_STS_IOERR : BLK_STS_DM_REQUEUE;
		bio_endio(io->bio);
	}
}

/*
 * The key was wiped while the device below still had this request, or the pages that it needs.
 * Admit it again, so that it is held or failed like a new request.
 */
static void missed_the_key(struct bcrypt_io *io)
{
	if (bcrypt_direction_of(io) == BCRYPT_ENCRYPT) {
		bio_uninit(&io->buffer_bio);
		bcrypt_pool_put(&io->target->pool, &io->buffer);
	} else {
		io->fetched = true;
		io->bio->bi_end_io = io->dm_end_io;
	}
	bcrypt_schedule_leave(io);
	bcrypt_io_hand_over(io, readmit_work);
}

/* Returns what bcrypt_capi_run() does. */
static int start_job(struct bcrypt_io *io, bool may_sleep)
{
	u64 start = bcrypt_schedule_start_timing(io->target);
	int err;

	io->job = (struct bcrypt_capi_job){
		.cipher = &io->target->cipher,
		.left = io->data,
		.wake = wake_job,
	};
	err = bcrypt_capi_run(&io->job, may_sleep);
	if (unlikely(start) && !err)
		bcrypt_schedule_end_timing(io->target, start, io->data.iter.bi_size);
	return err;
}

/* Any writes in @group already have their pages. On the crypto API, a group is one request. */
static void run_cipher(struct bcrypt_target *target, struct list_head *group, bool may_sleep)
{
	struct bcrypt_io *io, *next;
	int err = 0;

	if (unlikely(!bcrypt_key_state_get(&target->key_state))) {
		list_for_each_entry_safe(io, next, group, data.link)
			missed_the_key(io);
		return;
	}
	if (target->cipher.aes)
		bcrypt_batch_convert(&target->cipher, group);
	else
		err = start_job(list_first_entry(group, struct bcrypt_io, data.link), may_sleep);
	if (err == -EINPROGRESS)
		return;
	bcrypt_key_state_put(&target->key_state);
	list_for_each_entry_safe(io, next, group, data.link)
		if (converted(io, err))
			submit_write(io);
}

static void run_cipher_on(struct bcrypt_io *io)
{
	LIST_HEAD(group);

	list_add(&io->data.link, &group);
	run_cipher(io->target, &group, true);
}

static unsigned int pages_of(const struct bcrypt_io *io)
{
	return DIV_ROUND_UP(io->data.iter.bi_size, PAGE_SIZE);
}

void bcrypt_io_make_bio(struct bcrypt_io *io, bio_end_io_t *done)
{
	struct bcrypt_target *target = io->target;
	struct bio_vec *vec = io->buffer.vecs;
	struct bio *bio = &io->buffer_bio;

	bio_init(bio, target->dev->bdev, vec, io->buffer.pages, io->bio->bi_opf);
	bio->bi_iter.bi_sector = target->start + offset_of(io);
	bio->bi_ioprio = io->bio->bi_ioprio;
	bio->bi_end_io = done;
	bcrypt_copy_write_hint(bio, io->bio);
	for (unsigned int left = io->data.iter.bi_size; left; left -= vec->bv_len, vec++)
		__bio_add_page(bio, vec->bv_page, min_t(unsigned int, left, PAGE_SIZE), 0);
}

static void make_write(struct bcrypt_io *io)
{
	bcrypt_io_make_bio(io, write_done);
	io->data.out = io->buffer.vecs;
}

static void pool_work(struct work_struct *work)
{
	struct bcrypt_io *io = bcrypt_io_of_work(work);

	bcrypt_pool_wait(&io->target->pool, &io->buffer, pages_of(io));
	make_write(io);
	run_cipher_on(io);
}

/* Takes the writes that find no pages out of @group. */
static void get_pages(struct bcrypt_target *target, struct list_head *group)
{
	struct bcrypt_io *io, *next;

	list_for_each_entry_safe(io, next, group, data.link) {
		if (likely(bcrypt_pool_try_get(&target->pool, &io->buffer, pages_of(io)))) {
			make_write(io);
			continue;
		}
		/* The writes that hold the pages may sit in this task's bio list until it returns. */
		list_del(&io->data.link);
		this_cpu_inc(target->counters->pool_waits);
		bcrypt_io_queue(io, target->pool_queue, pool_work);
	}
}

void bcrypt_io_convert(struct list_head *group, bool may_sleep)
{
	struct bcrypt_io *first = list_first_entry(group, struct bcrypt_io, data.link);
	struct bcrypt_target *target = first->target;

	if (bcrypt_direction_of(first) == BCRYPT_ENCRYPT) {
		/* A deep queue of writes to a fast device would otherwise never give up the CPU. */
		cond_resched();
		get_pages(target, group);
	}
	if (likely(!list_empty(group)))
		run_cipher(target, group, may_sleep);
}

static void read_done(struct bio *bio)
{
	if (unlikely(bio->bi_status))
		bcrypt_io_finish(bio->bi_private, bio->bi_status);
	else
		bcrypt_schedule_read(bio->bi_private);
}

static void discard_done(struct bio *bio)
{
	bcrypt_io_finish(bio->bi_private, bio->bi_status);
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

	io->feeder = NULL;
	if (unlikely(io->fetched)) {
		run_cipher_on(io);
		return;
	}
	io->data.vecs = bio->bi_io_vec;
	io->data.iter = bio->bi_iter;
	io->data.position = offset_of(io) + io->target->iv_offset;
	io->data.out = NULL;
	io->dm_end_io = bio->bi_end_io;
	/* Device-mapper would poll its own bio, which is not always the one that goes down. */
	bio_clear_polled(bio);

	if (bio_op(bio) == REQ_OP_DISCARD) {
		pass_down(io, discard_done);
		return;
	}
	if (unlikely(io->target->cipher.generic)) {
		bcrypt_bounce_start(io);
		return;
	}
	bcrypt_schedule_enter(io);
	if (bio_op(bio) == REQ_OP_READ)
		pass_down(io, read_done);
	else
		bcrypt_schedule_write(io);
}

int bcrypt_io_admit(struct bcrypt_io *io)
{
	struct bcrypt_key_state *state = &io->target->key_state;
	int verdict;

	if (unlikely(!percpu_ref_tryget_live(&state->users)) && bcrypt_key_state_hold(io, &verdict))
		return verdict;
	if (state->idle_timeout)
		bcrypt_key_state_note_use(state);
	bcrypt_io_start(io);
	return DM_MAPIO_SUBMITTED;
}

int bcrypt_io_init(struct bcrypt_target *target)
{
	target->ti->per_io_data_size = sizeof(struct bcrypt_io);
	if (target->cipher.generic)
		target->ti->per_io_data_size += bcrypt_generic_room(target->cipher.generic);
	else if (!target->cipher.aes)
		target->ti->per_io_data_size += bcrypt_capi_job_room(&target->cipher);

	target->pool_queue = alloc_ordered_workqueue("bcrypt-pool/%s", WQ_MEM_RECLAIM,
						     dm_table_device_name(target->ti->table));
	if (!target->pool_queue)
		return -ENOMEM;
	return bcrypt_schedule_init(target) ?: bcrypt_pool_init(&target->pool);
}

void bcrypt_io_destroy(struct bcrypt_target *target)
{
	if (target->pool_queue)
		destroy_workqueue(target->pool_queue);
	bcrypt_schedule_destroy(target);
	bcrypt_pool_destroy(&target->pool);
}
