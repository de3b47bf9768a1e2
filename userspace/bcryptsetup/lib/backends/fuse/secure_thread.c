// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/fuse/secure_thread.h"

#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/secure_memory.h"

#define STACK_SIZE (256 * BC_KIB)

struct call {
	int (*job)(void *context);
	void *context;
	struct bc_failure failure;
};

static void free_stack(struct bc_thread *thread)
{
	mprotect(thread->stack, getpagesize(), PROT_READ | PROT_WRITE);
	bc_secret_free(thread->stack);
}

int bc_thread_start(struct bc_thread *thread, void *(*run)(void *context), void *context)
{
	size_t guard = getpagesize();
	pthread_attr_t attributes;
	int err;

	thread->stack = bc_secret_alloc(guard + STACK_SIZE);
	if (!thread->stack)
		return -ENOMEM;
	mprotect(thread->stack, guard, PROT_NONE);
	pthread_attr_init(&attributes);
	err = pthread_attr_setstack(&attributes, (char *)thread->stack + guard, STACK_SIZE) ?:
		      pthread_create(&thread->id, &attributes, run, context);
	pthread_attr_destroy(&attributes);
	if (!err)
		return 0;
	free_stack(thread);
	return bc_fail(-ENOMEM, "cannot start a thread: %s", strerror(err));
}

bool bc_thread_try_join(struct bc_thread *thread)
{
	if (pthread_tryjoin_np(thread->id, NULL)) {
		usleep(1000);
		if (pthread_tryjoin_np(thread->id, NULL))
			return false;
	}
	free_stack(thread);
	return true;
}

static void *run_call(void *context)
{
	struct call *call = context;

	call->failure = bc_failure_save(call->job(call->context));
	return NULL;
}

int bc_thread_call(int (*job)(void *context), void *context)
{
	struct call call = { .job = job, .context = context };
	struct bc_thread thread;
	int err = bc_thread_start(&thread, run_call, &call);

	if (err)
		return err;
	pthread_join(thread.id, NULL);
	free_stack(&thread);
	return bc_failure_restore(&call.failure);
}
