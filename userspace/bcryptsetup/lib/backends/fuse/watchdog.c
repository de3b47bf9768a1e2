// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/fuse/watchdog.h"

#include <string.h>
#include <time.h>

#include "base/error.h"

#define GRACE (3 * BC_FUSE_SECOND)

/* Returns when to look again. */
static uint64_t look(struct bc_fuse_backstop *backstop)
{
	struct bc_fuse_gate *gate = backstop->gate;
	struct bc_fuse_record *record = gate->record;
	const struct bc_timeouts *timeouts = &record->timeouts;
	uint64_t expiry = bc_fuse_gate_deadline(gate), now = bc_fuse_now();

	if (!record->locked && now < expiry + GRACE)
		return expiry + GRACE;
	if (!record->locked) {
		bc_fuse_io_wipe_key(gate->io);
		record->suspended = false;
		record->locked = true;
		bc_fuse_announce(backstop->volume);
		/* The workers' buffers are still to be wiped, as soon as they can stop. */
		gate->expired = true;
		bc_fuse_gate_ring(gate);
	}
	/* No key that is given from now on can expire sooner. */
	return now +
	       MIN(timeouts->key ?: UINT64_MAX, timeouts->idle ?: UINT64_MAX) * BC_FUSE_SECOND;
}

static _Noreturn void *keep_watch(void *context)
{
	struct bc_fuse_backstop *backstop = context;

	for (;;) {
		uint64_t next;

		pthread_mutex_lock(&backstop->lock);
		next = look(backstop);
		pthread_mutex_unlock(&backstop->lock);
		clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME,
				&(struct timespec){ next / BC_FUSE_SECOND, next % BC_FUSE_SECOND },
				NULL);
	}
}

int bc_fuse_backstop_start(struct bc_fuse_backstop *backstop)
{
	const struct bc_timeouts *timeouts = &backstop->gate->record->timeouts;
	pthread_t thread;
	int err = 0;

	if (timeouts->key || timeouts->idle)
		err = pthread_create(&thread, NULL, keep_watch, backstop);
	return err ? bc_fail(-ENOMEM, "cannot start a thread: %s", strerror(err)) : 0;
}
