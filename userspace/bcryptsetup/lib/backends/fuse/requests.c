// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/fuse/requests.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "lib/device/processes.h"
#include "lib/mapping/mounted.h"

struct bc_fuse_held {
	STAILQ_ENTRY(bc_fuse_held) link;
	struct bc_fuse_access access;
	uint64_t since;
	uint8_t data[];
};

static _Thread_local uint8_t *scratch;

void bc_fuse_requests_init(struct bc_fuse_requests *requests, struct bc_fuse_io *io, int bell)
{
	*requests = (struct bc_fuse_requests){
		.io = io,
		.state = io->state,
		.bell = bell,
		.held_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	STAILQ_INIT(&requests->held);
}

void bc_fuse_requests_ring(struct bc_fuse_requests *requests)
{
	eventfd_write(requests->bell, 1);
}

void bc_fuse_requests_fail(struct bc_fuse_requests *requests, fuse_req_t handle, int err)
{
	requests->state->errors++;
	/* FUSE gives other numbers a meaning of their own. */
	fuse_reply_err(handle, err == -ENOSPC || err == -EDQUOT ? -err : EIO);
}

/*
 * fuse2fs hands an errno on with the wrong sign, which programs see as ERANGE, or as so many bytes
 * written. A transfer of nothing is the one failure that it reports as a failure.
 */
static void fail_access(struct bc_fuse_requests *requests, const struct bc_fuse_access *access,
			int err)
{
	if (!bc_process_is_named(fuse_req_ctx(access->handle)->pid, BC_FUSE2FS)) {
		bc_fuse_requests_fail(requests, access->handle, err);
		return;
	}
	requests->state->errors++;
	if (access->data)
		fuse_reply_write(access->handle, 0);
	else
		fuse_reply_buf(access->handle, NULL, 0);
}

static void hold(struct bc_fuse_requests *requests, const struct bc_fuse_access *access);

static void serve(struct bc_fuse_requests *requests, const struct bc_fuse_access *access)
{
	uint64_t end = requests->state->size, offset = access->offset;
	size_t size = offset < end ? MIN(access->size, end - offset) : 0;
	const uint8_t *data = NULL;
	int err = 0;

	if (size > BC_FUSE_IO_MAX)
		err = -EIO;
	else if (size && access->data)
		err = bc_fuse_io_write(requests->io, scratch, access->data, size, offset);
	else if (size)
		err = bc_fuse_io_read(requests->io, scratch, &data, size, offset);

	if (err == -ENOKEY && !requests->io->cipher)
		hold(requests, access);
	else if (err)
		fail_access(requests, access, err);
	else if (!access->data)
		fuse_reply_buf(access->handle, (const char *)data, size);
	else if (size || !access->size)
		fuse_reply_write(access->handle, size);
	else
		fuse_reply_err(access->handle, ENOSPC);
}

/* In a list and not in a waiting worker, so that stat(), close() and fsync() still get through. */
static void hold(struct bc_fuse_requests *requests, const struct bc_fuse_access *access)
{
	struct bc_fuse_held *held = NULL;

	if (requests->state->suspended || !requests->state->timeouts.fail)
		held = malloc(sizeof(*held) + (access->data ? access->size : 0));
	if (!held) {
		fail_access(requests, access, -EIO);
		return;
	}
	held->access = *access;
	if (access->data)
		held->access.data = memcpy(held->data, access->data, access->size);
	pthread_mutex_lock(&requests->held_lock);
	held->since = bc_boot_time();
	STAILQ_INSERT_TAIL(&requests->held, held, link);
	requests->state->held++;
	pthread_mutex_unlock(&requests->held_lock);
}

/* Serve, or else fail, the oldest request if it was held by the time @latest. */
static bool release_one(struct bc_fuse_requests *requests, uint64_t latest, bool serving)
{
	struct bc_fuse_held *held;

	pthread_mutex_lock(&requests->held_lock);
	held = STAILQ_FIRST(&requests->held);
	if (held && held->since <= latest) {
		STAILQ_REMOVE_HEAD(&requests->held, link);
		requests->state->held--;
	} else {
		held = NULL;
	}
	pthread_mutex_unlock(&requests->held_lock);
	if (!held)
		return false;
	if (serving)
		serve(requests, &held->access);
	else
		fail_access(requests, &held->access, -EIO);
	if (held->access.data)
		explicit_bzero(held->data, held->access.size);
	free(held);
	return true;
}

uint64_t bc_fuse_requests_fail_overdue(struct bc_fuse_requests *requests)
{
	uint64_t limit = requests->state->timeouts.max_sleep * BC_SECOND, now = bc_boot_time();
	uint64_t next = UINT64_MAX;

	if (!limit || !requests->state->locked || requests->state->suspended)
		return next;
	while (now > limit && release_one(requests, now - limit, false))
		continue;
	pthread_mutex_lock(&requests->held_lock);
	if (!STAILQ_EMPTY(&requests->held))
		next = STAILQ_FIRST(&requests->held)->since + limit;
	pthread_mutex_unlock(&requests->held_lock);
	return next;
}

uint64_t bc_fuse_requests_deadline(const struct bc_fuse_requests *requests)
{
	const struct bc_fuse_state *state = requests->state;
	uint64_t expiry = UINT64_MAX;

	if (state->timeouts.key)
		expiry = state->keyed_at + state->timeouts.key * BC_SECOND;
	if (state->timeouts.idle)
		expiry = MIN(expiry, state->used_at + state->timeouts.idle * BC_SECOND);
	return expiry;
}

uint64_t bc_fuse_requests_expiry(struct bc_fuse_requests *requests)
{
	if (requests->expired)
		return 0;
	return requests->state->locked ? UINT64_MAX : bc_fuse_requests_deadline(requests);
}

/* After the machine has slept, a request may get here before the timer does. */
static bool may_use_key(struct bc_fuse_requests *requests)
{
	uint64_t expiry = bc_fuse_requests_expiry(requests), now;

	if (expiry == UINT64_MAX)
		return requests->io->cipher;
	now = bc_boot_time();
	if (now >= expiry)
		requests->expired = true;
	else
		requests->state->used_at = now;
	return now < expiry;
}

void bc_fuse_requests_enter(struct bc_fuse_requests *requests, uint8_t *buffer)
{
	scratch = buffer;
	while (requests->io->cipher && release_one(requests, UINT64_MAX, true))
		continue;
}

void bc_fuse_requests_submit(struct bc_fuse_requests *requests, const struct bc_fuse_access *access)
{
	if (may_use_key(requests)) {
		serve(requests, access);
	} else {
		hold(requests, access);
		bc_fuse_requests_ring(requests);
	}
}

void bc_fuse_requests_wipe_key(struct bc_fuse_requests *requests)
{
	bc_fuse_io_wipe_key(requests->io);
	requests->expired = false;
}

void bc_fuse_requests_fail_held(struct bc_fuse_requests *requests)
{
	while (release_one(requests, UINT64_MAX, false))
		continue;
}
