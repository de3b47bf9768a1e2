// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A request is converted on the CPU where it already is: a write by the task that submits it, and a
 * read by the task that completes it, or else in a soft interrupt. Never with interrupts off.
 *
 * Small requests that come together, under one plug or from one interrupt, are converted together.
 * That fills the engine's lanes.
 *
 * A large request is "shared", that is, handed over to a worker on another CPU, if two things hold.
 * Its own CPU had another large request in flight, which suggests that more will follow. And a
 * spare CPU has room for it: one that has submitted no large request in this jiffy or the last.
 * While small reads are coming in, the workers leave one CPU free, because a reader that wakes on a
 * busy CPU might wait a whole time slice.
 */
#include <linux/slab.h>
#include <linux/topology.h>

#include "target.h"

/*
 * A request is large if the cipher takes longer over it than a hand-over would. That is known for
 * the engine. The crypto API's drivers differ a hundredfold, so they are timed now and then.
 */
#define LARGE_FOR_ENGINE SZ_64K
#define LARGE_NANOSECONDS 8000
#define TIMING_INTERVAL 64

#define BACKLOG_PER_WORKER 3
#define TRIAL_INTERVAL 128
#define GATHERING_LIMIT (HZ / 10)

/* How much a soft interrupt and a worker convert before they give other work a turn. */
#define SOFTIRQ_TURN 8 /* in units of large_size */
#define WORKER_TURN SZ_16M

static void fifo_init(struct bcrypt_fifo *fifo)
{
	INIT_LIST_HEAD(&fifo->ios);
	fifo->bytes = 0;
}

static void fifo_add(struct bcrypt_fifo *fifo, struct bcrypt_io *io)
{
	list_add_tail(&io->data.link, &fifo->ios);
	fifo->bytes += io->data.iter.bi_size;
}

/* Moves the oldest requests to @group, until it has @size bytes. Returns how many it has. */
static unsigned int fifo_take(struct bcrypt_fifo *fifo, struct list_head *group, unsigned int size)
{
	unsigned int bytes = 0;

	while (bytes < size && !list_empty(&fifo->ios)) {
		struct bcrypt_io *io = list_first_entry(&fifo->ios, struct bcrypt_io, data.link);

		bytes += io->data.iter.bi_size;
		list_move_tail(&io->data.link, group);
	}
	fifo->bytes -= bytes;
	return bytes;
}

static struct bcrypt_workers *workers_of(const struct bcrypt_io *io)
{
	return &io->target->scheduler.workers[bcrypt_direction_of(io)];
}

static void convert_one(struct bcrypt_io *io, bool may_sleep)
{
	LIST_HEAD(group);

	list_add(&io->data.link, &group);
	bcrypt_io_convert(&group, may_sleep);
}

/* Workers */

static void worker_run(struct work_struct *work)
{
	struct bcrypt_worker *worker = container_of(work, struct bcrypt_worker, work);
	unsigned int group_size = worker->target->scheduler.group_size;
	struct bcrypt_workers *workers = worker->workers;

	for (unsigned int done = 0, bytes; done < WORKER_TURN; done += bytes) {
		LIST_HEAD(group);

		spin_lock_irq(&workers->lock);
		bytes = fifo_take(&workers->backlog, &group, group_size);
		if (!bytes) {
			worker->awake = false;
			WRITE_ONCE(workers->awake, workers->awake - 1);
			WRITE_ONCE(workers->crowded_at, jiffies - 1);
		}
		spin_unlock_irq(&workers->lock);
		if (!bytes)
			return;
		bcrypt_io_convert(&group, true);
		cond_resched();
	}
	queue_work(workers->queue, work);
}

enum urgency {
	IF_CPU_IS_SPARE,
	IF_THERE_IS_ROOM, /* on any other CPU */
	ALWAYS,
};

static bool is_recent(const unsigned long *jiffy)
{
	return jiffies - READ_ONCE(*jiffy) <= 1;
}

/* The most workers to keep busy with requests that could also run where they are. */
static unsigned int most_workers(const struct bcrypt_scheduler *scheduler)
{
	unsigned int others = num_online_cpus() - 1;

	return others - (others && is_recent(&scheduler->small_read_at));
}

/* The next suitable CPU of this node whose worker is idle, or -1. */
static int find_cpu(const struct bcrypt_io *io, enum urgency urgency)
{
	enum bcrypt_direction direction = bcrypt_direction_of(io);
	struct bcrypt_workers *workers = workers_of(io);
	int here = smp_processor_id(), index;

	if (urgency == ALWAYS && !workers->awake)
		return here;
	if (urgency == IF_CPU_IS_SPARE && workers->crowded_at == jiffies)
		return -1;
	for_each_cpu_wrap(index, cpu_online_mask, here)
	{
		const struct bcrypt_cpu *cpu = per_cpu_ptr(io->target->scheduler.cpus, index);
		bool feeds = is_recent(&cpu->feeders[direction].fed_at);

		if (cpu->workers[direction].awake || cpu_to_node(index) != cpu_to_node(here))
			continue;
		if (urgency == ALWAYS || (index != here && (urgency == IF_THERE_IS_ROOM || !feeds)))
			return index;
	}
	WRITE_ONCE(workers->crowded_at, jiffies);
	return -1;
}

/* A worker goes idle only after it has seen an empty backlog under this lock. */
static bool hand_over(struct bcrypt_io *io, enum urgency urgency)
{
	struct bcrypt_workers *workers = workers_of(io);
	unsigned long size = io->data.iter.bi_size, flags;
	unsigned int most = urgency == ALWAYS ? UINT_MAX : most_workers(&io->target->scheduler);
	struct bcrypt_worker *woken = NULL;
	int cpu = -1;
	bool taken;

	if (!most || READ_ONCE(workers->awake) > most)
		return false;
	spin_lock_irqsave(&workers->lock, flags);
	if (workers->awake < most && workers->backlog.bytes >= size * workers->awake)
		cpu = find_cpu(io, urgency);
	if (cpu >= 0) {
		woken = &per_cpu_ptr(io->target->scheduler.cpus, cpu)
				 ->workers[bcrypt_direction_of(io)];
		woken->awake = true;
		WRITE_ONCE(workers->awake, workers->awake + 1);
	}
	taken = urgency == ALWAYS ||
		workers->backlog.bytes < size * workers->awake * BACKLOG_PER_WORKER;
	if (taken) {
		this_cpu_inc(io->target->counters->handed_over);
		fifo_add(&workers->backlog, io);
	}
	spin_unlock_irqrestore(&workers->lock, flags);

	/*
	 * The request may have ended by now, but the target outlasts its awake workers. An unbound
	 * queue takes the CPU as a hint. Without it, where CPUs share no cache, each worker would
	 * start on the CPU that feeds it.
	 */
	if (woken)
		queue_work_on(cpu, workers->queue, &woken->work);
	return taken;
}

static void hand_over_all(struct list_head *ios)
{
	struct bcrypt_io *io, *next;

	list_for_each_entry_safe(io, next, ios, data.link)
		hand_over(io, ALWAYS);
}

/* Sharing. The counts are hints: a race costs one needless hand-over, or saves one. */

static struct bcrypt_feeder *feeder_here(const struct bcrypt_io *io)
{
	return &raw_cpu_ptr(io->target->scheduler.cpus)->feeders[bcrypt_direction_of(io)];
}

void bcrypt_schedule_enter(struct bcrypt_io *io)
{
	struct bcrypt_scheduler *scheduler = &io->target->scheduler;
	bool readahead = io->bio->bi_opf & REQ_RAHEAD;
	struct bcrypt_feeder *feeder;
	unsigned int alone = 0;

	io->shareable = false;
	if (io->data.iter.bi_size < READ_ONCE(scheduler->large_size)) {
		if (bcrypt_direction_of(io) == BCRYPT_DECRYPT && !readahead &&
		    READ_ONCE(scheduler->small_read_at) != jiffies)
			WRITE_ONCE(scheduler->small_read_at, jiffies);
		return;
	}
	feeder = io->feeder = feeder_here(io);
	if (atomic_inc_return(&feeder->in_flight) == 1)
		alone = READ_ONCE(feeder->alone) + 1;
	WRITE_ONCE(feeder->fed_at, jiffies);
	WRITE_ONCE(feeder->alone, alone);
	/*
	 * The first request that finds no other in flight may begin the next burst, so it is shared
	 * too. And a ramdisk shows a deep queue only while a worker has one of the requests, so now
	 * and then one is shared as a trial.
	 */
	io->shareable = alone % TRIAL_INTERVAL <= 1 || readahead;
}

void bcrypt_schedule_leave(struct bcrypt_io *io)
{
	if (io->feeder)
		atomic_dec(&io->feeder->in_flight);
}

u64 bcrypt_schedule_start_timing(struct bcrypt_target *target)
{
	return this_cpu_inc_return(target->scheduler.cpus->jobs) % TIMING_INTERVAL == 1 ?
		       ktime_get_ns() :
		       0;
}

void bcrypt_schedule_end_timing(struct bcrypt_target *target, u64 start, unsigned int bytes)
{
	u64 large = div64_u64((u64)bytes * LARGE_NANOSECONDS, ktime_get_ns() - start + 1);

	WRITE_ONCE(target->scheduler.large_size,
		   clamp_t(u64, large, SECTOR_SIZE, LARGE_FOR_ENGINE));
}

static bool share(struct bcrypt_io *io)
{
	const struct bcrypt_workers *workers = workers_of(io);

	if (!io->shareable)
		return false;
	/* If the disk interrupts one CPU for all, the others only wait for this one. */
	if (io->feeder != feeder_here(io))
		return hand_over(io, IF_THERE_IS_ROOM);
	/* When every CPU has requests of its own, do not make them contend for the spinlock. */
	if (READ_ONCE(workers->crowded_at) == jiffies && !READ_ONCE(workers->awake))
		return false;
	return hand_over(io, IF_CPU_IS_SPARE);
}

/* Writes */

static void convert_gathered(struct bcrypt_cpu *cpu, bool may_sleep)
{
	unsigned long flags;
	LIST_HEAD(group);

	spin_lock_irqsave(&cpu->lock, flags);
	fifo_take(&cpu->gathered, &group, UINT_MAX);
	spin_unlock_irqrestore(&cpu->lock, flags);
	if (!may_sleep)
		hand_over_all(&group);
	else if (!list_empty(&group))
		bcrypt_io_convert(&group, true);
}

static void unplug(struct blk_plug_cb *callback, bool from_schedule)
{
	struct bcrypt_cpu *cpu = callback->data;

	kfree(callback);
	convert_gathered(cpu, !from_schedule);
	atomic_dec_return_release(&cpu->plugs);
}

/*
 * While one callback of a plug sleeps, the scheduler cannot run those after it. The callback of a
 * RAID above us may be waiting for a write that waits for our callback, as during a suspend. So a
 * worker takes over writes that have been gathered for too long.
 */
static void take_overdue(struct work_struct *work)
{
	convert_gathered(container_of(work, struct bcrypt_cpu, overdue.work), false);
}

/*
 * Like blk_check_plugged(), but puts our callback last. Ours may sleep in a RAID below us, waiting
 * for stripes that only the RAID's own callback would release.
 */
static bool plug_will_call(struct bcrypt_cpu *cpu)
{
	struct blk_plug_cb *callback;

	if (!current->plug)
		return false;
	list_for_each_entry(callback, &current->plug->cb_list, list)
		if (callback->callback == unplug && callback->data == cpu)
			return true;
	callback = kmalloc(sizeof(*callback), BCRYPT_GFP_AT_HAND);
	if (!callback)
		return false;
	callback->callback = unplug;
	callback->data = cpu;
	list_add_tail(&callback->list, &current->plug->cb_list);
	atomic_inc(&cpu->plugs);
	return true;
}

void bcrypt_schedule_write(struct bcrypt_io *io)
{
	struct bcrypt_cpu *cpu = raw_cpu_ptr(io->target->scheduler.cpus);
	unsigned int group_size = io->target->scheduler.group_size;
	unsigned long flags;
	LIST_HEAD(group);

	if (share(io))
		return;
	if (io->data.iter.bi_size >= group_size || !plug_will_call(cpu)) {
		convert_one(io, true);
		return;
	}
	spin_lock_irqsave(&cpu->lock, flags);
	if (!cpu->gathered.bytes)
		queue_delayed_work(bcrypt_prompt_queue(io->target), &cpu->overdue, GATHERING_LIMIT);
	fifo_add(&cpu->gathered, io);
	if (cpu->gathered.bytes >= group_size)
		fifo_take(&cpu->gathered, &group, UINT_MAX);
	spin_unlock_irqrestore(&cpu->lock, flags);
	if (!list_empty(&group))
		bcrypt_io_convert(&group, true);
}

/* Reads */

static unsigned int softirq_turn(const struct bcrypt_target *target)
{
	return SOFTIRQ_TURN * READ_ONCE(target->scheduler.large_size);
}

/* Only the last of a group can be large. */
static void share_last(struct list_head *group)
{
	struct bcrypt_io *io = list_last_entry(group, struct bcrypt_io, data.link);

	if (list_empty(group) || !io->shareable)
		return;
	list_del(&io->data.link);
	if (!share(io))
		list_add_tail(&io->data.link, group);
}

static void softirq_run(bcrypt_bh_work *work)
{
	struct bcrypt_cpu *cpu = container_of(work, struct bcrypt_cpu, softirq);
	struct bcrypt_target *target = cpu->target;
	unsigned int done = 0;
	bool more;

	do {
		LIST_HEAD(group);
		unsigned long flags;

		spin_lock_irqsave(&cpu->lock, flags);
		done += fifo_take(&cpu->completed, &group, target->scheduler.group_size);
		more = cpu->completed.bytes;
		spin_unlock_irqrestore(&cpu->lock, flags);
		share_last(&group);
		if (target->cipher.aes && !bcrypt_simd_usable())
			hand_over_all(&group);
		else if (!list_empty(&group))
			bcrypt_io_convert(&group, false);
	} while (more && done < softirq_turn(target));
	if (more)
		bcrypt_bh_queue(work);
}

static void leave_to_softirq(struct bcrypt_io *io)
{
	struct bcrypt_cpu *cpu = raw_cpu_ptr(io->target->scheduler.cpus);
	unsigned long flags;

	spin_lock_irqsave(&cpu->lock, flags);
	if (!cpu->completed.bytes)
		bcrypt_bh_queue(&cpu->softirq);
	fifo_add(&cpu->completed, io);
	spin_unlock_irqrestore(&cpu->lock, flags);
}

void bcrypt_schedule_read(struct bcrypt_io *io)
{
	bool engine = io->target->cipher.aes;

	if (in_task() && !irqs_disabled() && (!engine || bcrypt_simd_usable())) {
		if (!share(io))
			convert_one(io,
				    false); /* even a task may complete a bio under a spinlock */
	} else if (io->data.iter.bi_size <= softirq_turn(io->target)) {
		leave_to_softirq(io);
	} else {
		hand_over(io, ALWAYS);
	}
}

static int workers_init(struct bcrypt_target *target, enum bcrypt_direction direction,
			const char *name)
{
	struct bcrypt_workers *workers = &target->scheduler.workers[direction];
	int index;

	spin_lock_init(&workers->lock);
	fifo_init(&workers->backlog);
	for_each_possible_cpu(index) {
		struct bcrypt_worker *worker =
			&per_cpu_ptr(target->scheduler.cpus, index)->workers[direction];

		INIT_WORK(&worker->work, worker_run);
		worker->target = target;
		worker->workers = workers;
	}
	/* The queue has room beside the workers for the single steps of io.c and key_state.c. */
	workers->queue = alloc_workqueue("bcrypt-%s/%s", WQ_UNBOUND | WQ_MEM_RECLAIM,
					 min_t(int, 2 * num_possible_cpus(), WQ_MAX_ACTIVE), name,
					 dm_table_device_name(target->ti->table));
	return workers->queue ? 0 : -ENOMEM;
}

int bcrypt_schedule_init(struct bcrypt_target *target)
{
	struct bcrypt_scheduler *scheduler = &target->scheduler;
	int index;

	if (target->cipher.aes) {
		scheduler->large_size = LARGE_FOR_ENGINE;
		scheduler->group_size = min_t(unsigned int, LARGE_FOR_ENGINE,
					      BCRYPT_BATCH_SECTORS * target->cipher.iv.sector_size);
	} else {
		scheduler->large_size = SECTOR_SIZE;
		scheduler->group_size = SECTOR_SIZE; /* grouping gains nothing here */
	}
	scheduler->cpus = alloc_percpu(struct bcrypt_cpu);
	if (!scheduler->cpus)
		return -ENOMEM;
	for_each_possible_cpu(index) {
		struct bcrypt_cpu *cpu = per_cpu_ptr(scheduler->cpus, index);

		cpu->target = target;
		spin_lock_init(&cpu->lock);
		fifo_init(&cpu->completed);
		bcrypt_bh_init(&cpu->softirq, softirq_run);
		fifo_init(&cpu->gathered);
		INIT_DELAYED_WORK(&cpu->overdue, take_overdue);
	}
	return workers_init(target, BCRYPT_DECRYPT, "decrypt") ?:
		       workers_init(target, BCRYPT_ENCRYPT, "encrypt");
}

/* No request is left, but the code that completed the last ones may still be running. */
void bcrypt_schedule_destroy(struct bcrypt_target *target)
{
	struct bcrypt_scheduler *scheduler = &target->scheduler;
	int index;

	if (!scheduler->cpus)
		return;
	for_each_possible_cpu(index) {
		struct bcrypt_cpu *cpu = per_cpu_ptr(scheduler->cpus, index);

		bcrypt_bh_flush(&cpu->softirq);
		cancel_delayed_work_sync(&cpu->overdue);
		while (atomic_read_acquire(&cpu->plugs))
			schedule_timeout_uninterruptible(1);
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(scheduler->workers); i++) {
		if (!scheduler->workers[i].queue)
			continue;
		while (READ_ONCE(scheduler->workers[i].awake)) /* one may not even be queued yet */
			schedule_timeout_uninterruptible(1);
		destroy_workqueue(scheduler->workers[i].queue);
	}
	free_percpu(scheduler->cpus);
}
