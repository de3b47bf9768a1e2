/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The server's main thread waits for its workers and for flushes, and so for a disk that stalls.
 * This thread waits for neither, and wipes a key that has outlived its timeout by a few seconds.
 */
#ifndef BC_BACKENDS_FUSE_WATCHDOG_H
#define BC_BACKENDS_FUSE_WATCHDOG_H

#include "lib/backends/fuse/requests.h"

/* It never ends, so all of this must last as long as the process. */
struct bc_fuse_watchdog {
	pthread_mutex_t lock; /* held to change the key or the state, and never across I/O */
	struct bc_fuse_requests *requests;
	struct bc_fuse_volume *volume;
};

/* Does nothing for a volume with no timeout. */
int bc_fuse_watchdog_start(struct bc_fuse_watchdog *watchdog);

#endif
