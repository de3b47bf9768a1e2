/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every read and write passes here. While the key lasts it is served; after that, held or failed. */
#ifndef BC_BACKENDS_FUSE_REQUESTS_H
#define BC_BACKENDS_FUSE_REQUESTS_H

#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>

#include "lib/backends/fuse/sector_io.h"

struct bc_fuse_access {
	fuse_req_t handle;
	const void *data; /* NULL for a read */
	size_t size;
	uint64_t offset;
};

struct bc_fuse_requests {
	struct bc_fuse_io *io;
	struct bc_fuse_state *state;
	int bell; /* an eventfd */
	_Atomic bool expired; /* a worker has seen the time run out, and there is no way back */

	pthread_mutex_t held_lock;
	STAILQ_HEAD(, bc_fuse_held) held; /* oldest first */
};

void bc_fuse_requests_init(struct bc_fuse_requests *requests, struct bc_fuse_io *io, int bell);

/* A worker starts with this, which serves what is held. @buffer is its BC_FUSE_SCRATCH_SIZE bytes. */
void bc_fuse_requests_enter(struct bc_fuse_requests *requests, uint8_t *buffer);
void bc_fuse_requests_submit(struct bc_fuse_requests *requests,
			     const struct bc_fuse_access *access);
/* Answer with an error, and count it. */
void bc_fuse_requests_fail(struct bc_fuse_requests *requests, fuse_req_t handle, int err);
/* Have the server look at the time and the state again. */
void bc_fuse_requests_ring(struct bc_fuse_requests *requests);

/* When the timeouts run out for the key last given; UINT64_MAX if there are none. */
uint64_t bc_fuse_requests_deadline(const struct bc_fuse_requests *requests);
/* When the key must go, by bc_boot_time(): perhaps long ago, or UINT64_MAX for never. */
uint64_t bc_fuse_requests_expiry(struct bc_fuse_requests *requests);
/* Fail the requests that have been held too long. Returns when to call again, as above. */
uint64_t bc_fuse_requests_fail_overdue(struct bc_fuse_requests *requests);

/* No worker may run during these two. */
void bc_fuse_requests_wipe_key(struct bc_fuse_requests *requests);
void bc_fuse_requests_fail_held(struct bc_fuse_requests *requests);

#endif
