/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The mount, and the workers that serve it.
 *
 * The key, the size and the state change only while no worker runs. So requests in flight finish
 * first, and nothing of the key or the cleartext outlives a
 * stop in a worker's registers, stack or buffers. The one exception is in watchdog.h.
 */
#ifndef BC_BACKENDS_FUSE_SESSION_H
#define BC_BACKENDS_FUSE_SESSION_H

#include "lib/backends/fuse/requests.h"

struct bc_fuse_session;

int bc_fuse_session_new(struct bc_fuse_session **session, struct bc_fuse_requests *requests);
/* Stop, fail what is held, and unmount. Takes NULL. */
void bc_fuse_session_free(struct bc_fuse_session *session);

/* With a key, the workers first serve what is held. Without, they hold or fail all reads and writes. */
int bc_fuse_session_start(struct bc_fuse_session *session);
void bc_fuse_session_stop(struct bc_fuse_session *session);

/* The bell of struct bc_fuse_requests rings when this becomes true. */
bool bc_fuse_session_is_unmounted(struct bc_fuse_session *session);

#endif
