/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Threads that leave nothing behind. Ciphers and hashes put pieces of their keys in registers and
 * on the stack, so only such threads ever touch a key: their stacks are locked, and wiped at the end.
 */
#ifndef BC_BACKENDS_FUSE_SECURE_THREAD_H
#define BC_BACKENDS_FUSE_SECURE_THREAD_H

#include <pthread.h>

#include "base/util.h"

struct bc_thread {
	pthread_t id;
	void *stack;
};

int bc_thread_start(struct bc_thread *thread, void *(*run)(void *context), void *context);
/* False if it is still running a millisecond later. */
bool bc_thread_try_join(struct bc_thread *thread);

/* Run @job on one, and pass on its result and its message. */
int bc_thread_call(int (*job)(void *context), void *context);

#endif
