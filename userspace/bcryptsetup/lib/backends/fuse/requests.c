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

void bc_fuse_gate_init(struct bc_fuse_gate *gate, struct bc_fuse_io *io, int bell)
{
	*gate = (struct bc_fuse_gate){
		.io = io,
		.record = io->record,
		.bell = bell,
		.held_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	STAILQ_INIT(&gate->held);
}

void bc_fuse_gate_ring(struct bc_fuse_gate *gate)
{
	eventfd_write(gate->bell, 1);
}

void bc_fuse_gate_fail(struct bc_fuse_gate *gate, fuse_req_t handle, int err)
{
	gate->record->errors++;
	/* FUSE gives other numbers a meaning of their own. */
	fuse_reply_err(handle, err == -ENOSPC || err == -EDQUOT ? -err : EIO);
}

/*
 * fuse2fs hands an errno on with the wrong sign, which programs see as ERANGE, or as so many bytes
 * written. A transfer of nothing is the one failure that it reports as a failure.
 */
static void fail_access(struct bc_fuse_gate *gate, const struct bc_fuse_access *access, int err)
{
	if (!bc_process_is_named(fuse_req_ctx(access->handle)->pid, BC_MOUNT_DRIVER)) {
		bc_fuse_gate_fail(gate, access->handle, err);
		return;
	}
	gate->record->errors++;
	if (access->data)
		fuse_reply_write(access->handle, 0);
	else
		fuse_reply_buf(access->handle, NULL, 0);
}

static void hold(struct bc_fuse_gate *gate, const struct bc_fuse_access *access);

static void serve(struct bc_fuse_gate *gate, const struct bc_fuse_access *access)
{
	uint64_t end = gate->record->size, offset = access->offset;
	size_t size = offset < end ? MIN(access->size, end - offset) : 0;
	const uint8_t *data = NULL;
	int err = 0;

	if (size > BC_FUSE_IO_MAX)
		err = -EIO;
	else if (size && access->data)
		err = bc_fuse_io_write(gate->io, scratch, access->data, size, offset);
	else if (size)
		err = bc_fuse_io_read(gate->io, scratch, &data, size, offset);

	if (err == -ENOKEY && !gate->io->cipher)
		hold(gate, access);
	else if (err)
		fail_access(gate, access, err);
	else if (!access->data)
		fuse_reply_buf(access->handle, (const char *)data, size);
	else if (size || !access->size)
		fuse_reply_write(access->handle, size);
	else
		fuse_reply_err(access->handle, ENOSPC);
}

/* In a list and not in a waiting worker, so that stat(), close() and fsync() still get through. */
static void hold(struct bc_fuse_gate *gate, const struct bc_fuse_access *access)
{
	struct bc_fuse_held *held = NULL;

	if (gate->record->suspended || !gate->record->timeouts.fail)
		held = malloc(sizeof(*held) + (access->data ? access->size : 0));
	if (!held) {
		fail_access(gate, access, -EIO);
		return;
	}
	held->access = *access;
	if (access->data)
		held->access.data = memcpy(held->data, access->data, access->size);
	pthread_mutex_lock(&gate->held_lock);
	held->since = bc_fuse_now();
	STAILQ_INSERT_TAIL(&gate->held, held, link);
	gate->record->held++;
	pthread_mutex_unlock(&gate->held_lock);
}

/* Serve, or else fail, the oldest request if it was held by the time @latest. */
static bool release_one(struct bc_fuse_gate *gate, uint64_t latest, bool serving)
{
	struct bc_fuse_held *held;

	pthread_mutex_lock(&gate->held_lock);
	held = STAILQ_FIRST(&gate->held);
	if (held && held->since <= latest) {
		STAILQ_REMOVE_HEAD(&gate->held, link);
		gate->record->held--;
	} else {
		held = NULL;
	}
	pthread_mutex_unlock(&gate->held_lock);
	if (!held)
		return false;
	if (serving)
		serve(gate, &held->access);
	else
		fail_access(gate, &held->access, -EIO);
	if (held->access.data)
		explicit_bzero(held->data, held->access.size);
	free(held);
	return true;
}

uint64_t bc_fuse_gate_fail_overdue(struct bc_fuse_gate *gate)
{
	uint64_t limit = gate->record->timeouts.max_sleep * BC_FUSE_SECOND, now = bc_fuse_now();
	uint64_t next = UINT64_MAX;

	if (!limit || !gate->record->locked || gate->record->suspended)
		return next;
	while (now > limit && release_one(gate, now - limit, false))
		continue;
	pthread_mutex_lock(&gate->held_lock);
	if (!STAILQ_EMPTY(&gate->held))
		next = STAILQ_FIRST(&gate->held)->since + limit;
	pthread_mutex_unlock(&gate->held_lock);
	return next;
}

uint64_t bc_fuse_gate_deadline(const struct bc_fuse_gate *gate)
{
	const struct bc_fuse_record *record = gate->record;
	uint64_t expiry = UINT64_MAX;

	if (record->timeouts.key)
		expiry = record->keyed_at + record->timeouts.key * BC_FUSE_SECOND;
	if (record->timeouts.idle)
		expiry = MIN(expiry, record->used_at + record->timeouts.idle * BC_FUSE_SECOND);
	return expiry;
}

uint64_t bc_fuse_gate_expiry(struct bc_fuse_gate *gate)
{
	if (gate->expired)
		return 0;
	return gate->record->locked ? UINT64_MAX : bc_fuse_gate_deadline(gate);
}

/* After the machine has slept, a request may get here before the timer does. */
static bool may_use_key(struct bc_fuse_gate *gate)
{
	uint64_t expiry = bc_fuse_gate_expiry(gate), now;

	if (expiry == UINT64_MAX)
		return gate->io->cipher;
	now = bc_fuse_now();
	if (now >= expiry)
		gate->expired = true;
	else
		gate->record->used_at = now;
	return now < expiry;
}

void bc_fuse_gate_enter(struct bc_fuse_gate *gate, uint8_t *buffer)
{
	scratch = buffer;
	while (gate->io->cipher && release_one(gate, UINT64_MAX, true))
		continue;
}

void bc_fuse_gate_submit(struct bc_fuse_gate *gate, const struct bc_fuse_access *access)
{
	if (may_use_key(gate)) {
		serve(gate, access);
	} else {
		hold(gate, access);
		bc_fuse_gate_ring(gate);
	}
}

void bc_fuse_gate_wipe_key(struct bc_fuse_gate *gate)
{
	bc_fuse_io_wipe_key(gate->io);
	gate->expired = false;
}

void bc_fuse_gate_fail_held(struct bc_fuse_gate *gate)
{
	while (release_one(gate, UINT64_MAX, false))
		continue;
}
