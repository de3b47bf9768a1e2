// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/fuse/watchdog.h"

#include <string.h>
#include <time.h>

#include "base/error.h"

#define GRACE (3 * BC_SECOND)

/* Returns when to look again. */
static uint64_t look(struct bc_fuse_watchdog *watchdog)
{
	struct bc_fuse_requests *requests = watchdog->requests;
	struct bc_fuse_state *state = requests->state;
	const struct bc_timeouts *timeouts = &state->timeouts;
	uint64_t expiry = bc_fuse_requests_deadline(requests), now = bc_boot_time();

	if (!state->locked && now < expiry + GRACE)
		return expiry + GRACE;
	if (!state->locked) {
		bc_fuse_io_wipe_key(requests->io);
		state->suspended = false;
		state->locked = true;
		bc_fuse_announce(watchdog->volume);
		/* The workers' buffers are still to be wiped, as soon as they can stop. */
		requests->expired = true;
		bc_fuse_requests_ring(requests);
	}
	/* No key that is given from now on can expire sooner. */
	return now + MIN(timeouts->key ?: UINT64_MAX, timeouts->idle ?: UINT64_MAX) * BC_SECOND;
}

static _Noreturn void *keep_watch(void *context)
{
	struct bc_fuse_watchdog *watchdog = context;

	for (;;) {
		uint64_t next;

		pthread_mutex_lock(&watchdog->lock);
		next = look(watchdog);
		pthread_mutex_unlock(&watchdog->lock);
		clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME,
				&(struct timespec){ next / BC_SECOND, next % BC_SECOND }, NULL);
	}
}

int bc_fuse_watchdog_start(struct bc_fuse_watchdog *watchdog)
{
	const struct bc_timeouts *timeouts = &watchdog->requests->state->timeouts;
	pthread_t thread;
	int err = 0;

	if (bc_timeouts_set(timeouts))
		err = pthread_create(&thread, NULL, keep_watch, watchdog);
	return err ? bc_fail(-ENOMEM, "cannot start a thread: %s", strerror(err)) : 0;
}
