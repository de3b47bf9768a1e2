// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Two reference counts, which are per CPU while the key is present. A request holds @users from
 * its start to its end, and @converters while the cipher works on it.
 *
 * A wipe shuts the gate by killing @users, and gives the requests in flight time to finish. Then
 * it kills @converters and waits for that to drain, so the cipher never meets a wiped key. A
 * stalled device cannot keep the key alive: a request that comes too late goes back to the gate.
 *
 *	active --(timeout, "key wipe")--> draining --> locked --("key set")--> active
 *
 * A request that finds the gate shut is held, or fails. Times are boot time, which counts sleep.
 */
#include <linux/sched/mm.h>

#include "compat.h"
#include "target.h"

#define GRACE_SECONDS 10

static struct bcrypt_target *target_of(struct bcrypt_gate *gate)
{
	return container_of(gate, struct bcrypt_target, gate);
}

static ktime_t deadline_after(const atomic64_t *start, u32 seconds)
{
	return seconds ? ktime_add(atomic64_read(start), ktime_set(seconds, 0)) : KTIME_MAX;
}

static ktime_t expiry_time(const struct bcrypt_gate *gate)
{
	return min(deadline_after(&gate->keyed_at, gate->key_timeout),
		   deadline_after(&gate->used_at, gate->idle_timeout));
}

static s64 seconds_left(const struct bcrypt_gate *gate, const atomic64_t *start, u32 seconds)
{
	ktime_t left;

	if (!seconds || READ_ONCE(gate->locked))
		return -1;
	left = ktime_sub(deadline_after(start, seconds), ktime_get_boottime());
	return left > 0 ? DIV_ROUND_UP_ULL(left, NSEC_PER_SEC) : 0;
}

s64 bcrypt_gate_key_seconds_left(const struct bcrypt_gate *gate)
{
	return seconds_left(gate, &gate->keyed_at, gate->key_timeout);
}

s64 bcrypt_gate_idle_seconds_left(const struct bcrypt_gate *gate)
{
	return seconds_left(gate, &gate->used_at, gate->idle_timeout);
}

static void restart_timeouts(struct bcrypt_gate *gate)
{
	ktime_t now = ktime_get_boottime();

	atomic64_set(&gate->keyed_at, now);
	atomic64_set(&gate->used_at, now);
	if (gate->key_timeout || gate->idle_timeout)
		hrtimer_start(&gate->expiry_timer, expiry_time(gate), HRTIMER_MODE_ABS);
}

bool bcrypt_gate_hold(struct bcrypt_io *io, int *verdict)
{
	struct bcrypt_gate *gate = &io->target->gate;
	bool shut;

	/*
	 * Opening the gate, and starting a suspend, each change their state and then empty the list
	 * under this lock. So a request either sees the change or is found in the list.
	 */
	spin_lock(&gate->held_lock);
	shut = !percpu_ref_tryget_live(&gate->users);
	if (!shut) {
		*verdict = DM_MAPIO_SUBMITTED;
	} else if (gate->fail_when_locked || io->bio->bi_opf & REQ_RAHEAD) {
		/* Nobody waits for readahead, but closing the device would. */
		bcrypt_count_error(io->target, io->bio);
		*verdict = DM_MAPIO_KILL;
	} else if (dm_noflush_suspending(io->target->ti)) {
		*verdict = DM_MAPIO_REQUEUE;
	} else {
		io->held.deadline = ktime_add(ktime_get_boottime(), ktime_set(gate->max_sleep, 0));
		if (gate->max_sleep && list_empty(&gate->held))
			hrtimer_start(&gate->sleep_timer, io->held.deadline, HRTIMER_MODE_ABS);
		list_add_tail(&io->held.link, &gate->held);
		*verdict = DM_MAPIO_SUBMITTED;
	}
	spin_unlock(&gate->held_lock);
	return shut;
}

static void take_held(struct bcrypt_gate *gate, struct list_head *list)
{
	spin_lock(&gate->held_lock);
	list_splice_init(&gate->held, list);
	spin_unlock(&gate->held_lock);
}

static void end_requests(struct list_head *list, blk_status_t status)
{
	struct bcrypt_io *io, *next;

	list_for_each_entry_safe(io, next, list, held.link) {
		if (status != BLK_STS_DM_REQUEUE)
			bcrypt_count_error(io->target, io->bio);
		io->bio->bi_status = status;
		bio_endio(io->bio);
		cond_resched();
	}
}

void bcrypt_gate_end_held(struct bcrypt_target *target, blk_status_t status)
{
	LIST_HEAD(list);

	take_held(&target->gate, &list);
	end_requests(&list, status);
}

static void fail_overdue(struct work_struct *work)
{
	struct bcrypt_gate *gate = container_of(work, struct bcrypt_gate, sleep_work);
	ktime_t now = ktime_get_boottime();
	struct bcrypt_io *io, *next;
	LIST_HEAD(overdue);

	spin_lock(&gate->held_lock);
	list_for_each_entry_safe(io, next, &gate->held, held.link) {
		if (ktime_after(io->held.deadline, now)) {
			hrtimer_start(&gate->sleep_timer, io->held.deadline, HRTIMER_MODE_ABS);
			break;
		}
		list_move_tail(&io->held.link, &overdue);
	}
	spin_unlock(&gate->held_lock);
	end_requests(&overdue, BLK_STS_IOERR);
}

static void drain(struct bcrypt_target *target)
{
	struct bcrypt_gate *gate = &target->gate;

	percpu_ref_kill(&gate->users);
	if (!wait_event_timeout(gate->users_left, percpu_ref_is_zero(&gate->users),
				GRACE_SECONDS * HZ))
		DMWARN("%s: the device below is not answering; wiping the key all the same",
		       dm_table_device_name(target->ti->table));
	/* This takes an RCU grace period, which also outlasts a last_user_left() in progress. */
	reinit_completion(&gate->converters_left);
	percpu_ref_kill(&gate->converters);
	wait_for_completion(&gate->converters_left);
}

static int drain_and_wipe(struct bcrypt_target *target)
{
	struct bcrypt_gate *gate = &target->gate;
	int err;

	lockdep_assert_held(&gate->mutex);
	if (!gate->locked)
		drain(target);
	err = bcrypt_cipher_wipe(&target->cipher);
	if (err)
		DMERR("%s: the driver may still hold the key (error %d); remove the mapping",
		      dm_table_device_name(target->ti->table), err);
	if (!gate->locked) {
		WRITE_ONCE(gate->locked, true);
		dm_table_event(target->ti->table);
	}
	return err;
}

int bcrypt_gate_lock(struct bcrypt_target *target)
{
	int err;

	mutex_lock(&target->gate.mutex);
	err = drain_and_wipe(target);
	mutex_unlock(&target->gate.mutex);
	return err;
}

int bcrypt_gate_unlock(struct bcrypt_target *target, const struct bcrypt_key *key,
		       struct list_head *released)
{
	struct bcrypt_gate *gate = &target->gate;
	struct bcrypt_io *io;

	mutex_lock(&gate->mutex);
	if (gate->locked) {
		int err = bcrypt_cipher_set_key(&target->cipher, key);

		if (err) {
			drain_and_wipe(target);
			mutex_unlock(&gate->mutex);
			return err;
		}
		smp_wmb(); /* the key is written before the count: bcrypt_gate_get_key() */
		percpu_ref_reinit(&gate->converters);
		percpu_ref_resurrect(&gate->users);
	}
	restart_timeouts(gate);
	WRITE_ONCE(gate->locked, false);

	/* Under the mutex, so that each of them gets through before the gate can shut again. */
	take_held(gate, released);
	list_for_each_entry(io, released, held.link)
		percpu_ref_get(&gate->users);
	mutex_unlock(&gate->mutex);
	return 0;
}

static void expire(struct work_struct *work)
{
	struct bcrypt_gate *gate = container_of(work, struct bcrypt_gate, expiry_work);
	unsigned int flags = memalloc_noio_save(); /* as for a message: see bcrypt.c */

	mutex_lock(&gate->mutex);
	if (!gate->locked && !gate->stopping) {
		ktime_t when = expiry_time(gate);

		if (ktime_before(ktime_get_boottime(), when))
			hrtimer_start(&gate->expiry_timer, when, HRTIMER_MODE_ABS);
		else
			drain_and_wipe(target_of(gate));
	}
	mutex_unlock(&gate->mutex);
	memalloc_noio_restore(flags);
}

/* Not on the target's own queues: expiry waits for the requests that run there. */
static enum hrtimer_restart expiry_due(struct hrtimer *timer)
{
	queue_work(system_long_wq,
		   &container_of(timer, struct bcrypt_gate, expiry_timer)->expiry_work);
	return HRTIMER_NORESTART;
}

/* Reclaim may be waiting for the held writes to fail. */
static enum hrtimer_restart sleep_due(struct hrtimer *timer)
{
	struct bcrypt_gate *gate = container_of(timer, struct bcrypt_gate, sleep_timer);

	queue_work(bcrypt_prompt_queue(target_of(gate)), &gate->sleep_work);
	return HRTIMER_NORESTART;
}

static void last_user_left(struct percpu_ref *users)
{
	wake_up(&container_of(users, struct bcrypt_gate, users)->users_left);
}

static void last_converter_left(struct percpu_ref *converters)
{
	complete(&container_of(converters, struct bcrypt_gate, converters)->converters_left);
}

int bcrypt_gate_init(struct bcrypt_target *target)
{
	struct bcrypt_gate *gate = &target->gate;
	int err;

	err = percpu_ref_init(&gate->users, last_user_left, PERCPU_REF_ALLOW_REINIT, GFP_KERNEL);
	if (err)
		return err;
	err = percpu_ref_init(&gate->converters, last_converter_left, PERCPU_REF_ALLOW_REINIT,
			      GFP_KERNEL);
	if (err) {
		percpu_ref_exit(&gate->users);
		return err;
	}
	mutex_init(&gate->mutex);
	init_waitqueue_head(&gate->users_left);
	init_completion(&gate->converters_left);
	spin_lock_init(&gate->held_lock);
	INIT_LIST_HEAD(&gate->held);
	INIT_WORK(&gate->expiry_work, expire);
	INIT_WORK(&gate->sleep_work, fail_overdue);
	bcrypt_boottime_timer_setup(&gate->expiry_timer, expiry_due);
	bcrypt_boottime_timer_setup(&gate->sleep_timer, sleep_due);
	/* The key is in memory from now on, even if this table is never resumed. */
	restart_timeouts(gate);
	return 0;
}

void bcrypt_gate_destroy(struct bcrypt_target *target)
{
	struct bcrypt_gate *gate = &target->gate;

	/* With this set and nothing held, neither work starts its timer again. */
	mutex_lock(&gate->mutex);
	gate->stopping = true;
	mutex_unlock(&gate->mutex);
	WARN_ON(!list_empty(&gate->held));

	hrtimer_cancel(&gate->expiry_timer);
	cancel_work_sync(&gate->expiry_work);
	hrtimer_cancel(&gate->sleep_timer);
	cancel_work_sync(&gate->sleep_work);
	percpu_ref_exit(&gate->converters);
	percpu_ref_exit(&gate->users);
	mutex_destroy(&gate->mutex);
}
