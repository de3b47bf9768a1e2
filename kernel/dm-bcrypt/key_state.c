// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Wiping the key, on request or after a timeout, and holding requests until it is set again. Two
 * reference counts guard the key, and both are per CPU while it is present. A request has a
 * reference to @users from its start to its end, and to @converters while the cipher works on it.
 *
 * A wipe first kills @users, which stops new requests, and gives those in flight time to finish.
 * Then it kills @converters and waits for that to drain, so the cipher never runs with a wiped key.
 * A stalled device cannot delay the wipe for ever: a request that comes back from it too late is
 * treated like a new one.
 *
 *	active --(timeout, "key wipe")--> draining --> locked --("key set")--> active
 *
 * A request that finds @users killed is held, or fails. Times are in CLOCK_BOOTTIME, which keeps
 * running while the system sleeps.
 */
#include <linux/sched/mm.h>

#include "compat.h"
#include "target.h"

#define GRACE_SECONDS 10

static struct bcrypt_target *target_of(struct bcrypt_key_state *state)
{
	return container_of(state, struct bcrypt_target, key_state);
}

static ktime_t deadline_after(const atomic64_t *start, u32 seconds)
{
	return seconds ? ktime_add(atomic64_read(start), ktime_set(seconds, 0)) : KTIME_MAX;
}

static ktime_t expiry_time(const struct bcrypt_key_state *state)
{
	return min(deadline_after(&state->keyed_at, state->key_timeout),
		   deadline_after(&state->used_at, state->idle_timeout));
}

static s64 seconds_left(const struct bcrypt_key_state *state, const atomic64_t *start, u32 seconds)
{
	ktime_t left;

	if (!seconds || READ_ONCE(state->locked))
		return -1;
	left = ktime_sub(deadline_after(start, seconds), ktime_get_boottime());
	return left > 0 ? DIV_ROUND_UP_ULL(left, NSEC_PER_SEC) : 0;
}

s64 bcrypt_key_state_key_seconds_left(const struct bcrypt_key_state *state)
{
	return seconds_left(state, &state->keyed_at, state->key_timeout);
}

s64 bcrypt_key_state_idle_seconds_left(const struct bcrypt_key_state *state)
{
	return seconds_left(state, &state->used_at, state->idle_timeout);
}

static void restart_timeouts(struct bcrypt_key_state *state)
{
	ktime_t now = ktime_get_boottime();

	atomic64_set(&state->keyed_at, now);
	atomic64_set(&state->used_at, now);
	if (state->key_timeout || state->idle_timeout)
		hrtimer_start(&state->expiry_timer, expiry_time(state), HRTIMER_MODE_ABS);
}

bool bcrypt_key_state_hold(struct bcrypt_io *io, int *verdict)
{
	struct bcrypt_key_state *state = &io->target->key_state;
	bool stopped;

	/*
	 * Setting the key and starting a suspend both make their change first, and then empty the
	 * list under this spinlock. So a request either sees the change or is found in the list.
	 */
	spin_lock(&state->held_lock);
	stopped = !percpu_ref_tryget_live(&state->users);
	if (!stopped) {
		*verdict = DM_MAPIO_SUBMITTED;
	} else if (state->fail_when_locked || io->bio->bi_opf & REQ_RAHEAD) {
		/* Nobody waits for readahead, but closing the device would. */
		bcrypt_count_error(io->target, io->bio);
		*verdict = DM_MAPIO_KILL;
	} else if (dm_noflush_suspending(io->target->ti)) {
		*verdict = DM_MAPIO_REQUEUE;
	} else {
		io->held.deadline = ktime_add(ktime_get_boottime(), ktime_set(state->max_sleep, 0));
		if (state->max_sleep && list_empty(&state->held))
			hrtimer_start(&state->sleep_timer, io->held.deadline, HRTIMER_MODE_ABS);
		list_add_tail(&io->held.link, &state->held);
		*verdict = DM_MAPIO_SUBMITTED;
	}
	spin_unlock(&state->held_lock);
	return stopped;
}

static void take_held(struct bcrypt_key_state *state, struct list_head *list)
{
	spin_lock(&state->held_lock);
	list_splice_init(&state->held, list);
	spin_unlock(&state->held_lock);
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

void bcrypt_key_state_end_held(struct bcrypt_target *target, blk_status_t status)
{
	LIST_HEAD(list);

	take_held(&target->key_state, &list);
	end_requests(&list, status);
}

static void fail_overdue(struct work_struct *work)
{
	struct bcrypt_key_state *state = container_of(work, struct bcrypt_key_state, sleep_work);
	ktime_t now = ktime_get_boottime();
	struct bcrypt_io *io, *next;
	LIST_HEAD(overdue);

	spin_lock(&state->held_lock);
	list_for_each_entry_safe(io, next, &state->held, held.link) {
		if (ktime_after(io->held.deadline, now)) {
			hrtimer_start(&state->sleep_timer, io->held.deadline, HRTIMER_MODE_ABS);
			break;
		}
		list_move_tail(&io->held.link, &overdue);
	}
	spin_unlock(&state->held_lock);
	end_requests(&overdue, BLK_STS_IOERR);
}

static void drain(struct bcrypt_target *target)
{
	struct bcrypt_key_state *state = &target->key_state;

	percpu_ref_kill(&state->users);
	if (!wait_event_timeout(state->users_left, percpu_ref_is_zero(&state->users),
				GRACE_SECONDS * HZ))
		DMWARN("%s: the device below is not answering; wiping the key all the same",
		       dm_table_device_name(target->ti->table));
	/* This takes an RCU grace period, which also outlasts a last_user_left() in progress. */
	reinit_completion(&state->converters_left);
	percpu_ref_kill(&state->converters);
	wait_for_completion(&state->converters_left);
}

static int drain_and_wipe(struct bcrypt_target *target)
{
	struct bcrypt_key_state *state = &target->key_state;
	int err;

	lockdep_assert_held(&state->mutex);
	if (!state->locked)
		drain(target);
	err = bcrypt_cipher_wipe(&target->cipher);
	if (err)
		DMERR("%s: the driver may still hold the key (error %d); remove the mapping",
		      dm_table_device_name(target->ti->table), err);
	if (!state->locked) {
		WRITE_ONCE(state->locked, true);
		dm_table_event(target->ti->table);
	}
	return err;
}

int bcrypt_key_state_wipe(struct bcrypt_target *target)
{
	int err;

	mutex_lock(&target->key_state.mutex);
	err = drain_and_wipe(target);
	mutex_unlock(&target->key_state.mutex);
	return err;
}

int bcrypt_key_state_set(struct bcrypt_target *target, const struct bcrypt_key *key,
			 struct list_head *released)
{
	struct bcrypt_key_state *state = &target->key_state;
	struct bcrypt_io *io;

	mutex_lock(&state->mutex);
	if (state->locked) {
		int err = bcrypt_cipher_set_key(&target->cipher, key);

		if (err) {
			drain_and_wipe(target);
			mutex_unlock(&state->mutex);
			return err;
		}
		smp_wmb(); /* the key is written before the count: bcrypt_key_state_get() */
		percpu_ref_reinit(&state->converters);
		percpu_ref_resurrect(&state->users);
	}
	restart_timeouts(state);
	WRITE_ONCE(state->locked, false);

	/* Under the mutex, so that each of them has its reference before the next wipe. */
	take_held(state, released);
	list_for_each_entry(io, released, held.link)
		percpu_ref_get(&state->users);
	mutex_unlock(&state->mutex);
	return 0;
}

static void expire(struct work_struct *work)
{
	struct bcrypt_key_state *state = container_of(work, struct bcrypt_key_state, expiry_work);
	unsigned int flags = memalloc_noio_save(); /* as for a message: see bcrypt_target.c */

	mutex_lock(&state->mutex);
	if (!state->locked && !state->stopping) {
		ktime_t when = expiry_time(state);

		if (ktime_before(ktime_get_boottime(), when))
			hrtimer_start(&state->expiry_timer, when, HRTIMER_MODE_ABS);
		else
			drain_and_wipe(target_of(state));
	}
	mutex_unlock(&state->mutex);
	memalloc_noio_restore(flags);
}

/* Not on the target's own queues: expiry waits for the requests that run there. */
static enum hrtimer_restart expiry_due(struct hrtimer *timer)
{
	queue_work(system_long_wq,
		   &container_of(timer, struct bcrypt_key_state, expiry_timer)->expiry_work);
	return HRTIMER_NORESTART;
}

/* Reclaim may be waiting for the held writes to fail. */
static enum hrtimer_restart sleep_due(struct hrtimer *timer)
{
	struct bcrypt_key_state *state = container_of(timer, struct bcrypt_key_state, sleep_timer);

	queue_work(bcrypt_prompt_queue(target_of(state)), &state->sleep_work);
	return HRTIMER_NORESTART;
}

static void last_user_left(struct percpu_ref *users)
{
	wake_up(&container_of(users, struct bcrypt_key_state, users)->users_left);
}

static void last_converter_left(struct percpu_ref *converters)
{
	complete(&container_of(converters, struct bcrypt_key_state, converters)->converters_left);
}

int bcrypt_key_state_init(struct bcrypt_target *target)
{
	struct bcrypt_key_state *state = &target->key_state;
	int err;

	err = percpu_ref_init(&state->users, last_user_left, PERCPU_REF_ALLOW_REINIT, GFP_KERNEL);
	if (err)
		return err;
	err = percpu_ref_init(&state->converters, last_converter_left, PERCPU_REF_ALLOW_REINIT,
			      GFP_KERNEL);
	if (err) {
		percpu_ref_exit(&state->users);
		return err;
	}
	mutex_init(&state->mutex);
	init_waitqueue_head(&state->users_left);
	init_completion(&state->converters_left);
	spin_lock_init(&state->held_lock);
	INIT_LIST_HEAD(&state->held);
	INIT_WORK(&state->expiry_work, expire);
	INIT_WORK(&state->sleep_work, fail_overdue);
	bcrypt_boottime_timer_setup(&state->expiry_timer, expiry_due);
	bcrypt_boottime_timer_setup(&state->sleep_timer, sleep_due);
	/* The key is in memory from now on, even if this table is never resumed. */
	restart_timeouts(state);
	return 0;
}

void bcrypt_key_state_destroy(struct bcrypt_target *target)
{
	struct bcrypt_key_state *state = &target->key_state;

	/* With this set and nothing held, neither work starts its timer again. */
	mutex_lock(&state->mutex);
	state->stopping = true;
	mutex_unlock(&state->mutex);
	WARN_ON(!list_empty(&state->held));

	hrtimer_cancel(&state->expiry_timer);
	cancel_work_sync(&state->expiry_work);
	hrtimer_cancel(&state->sleep_timer);
	cancel_work_sync(&state->sleep_work);
	percpu_ref_exit(&state->converters);
	percpu_ref_exit(&state->users);
	mutex_destroy(&state->mutex);
}
