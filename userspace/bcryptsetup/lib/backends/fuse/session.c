// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/fuse/session.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "lib/device/loop.h"
#include "lib/backends/fuse/file_operations.h"
#include "lib/backends/fuse/secure_thread.h"

/* More than the CPUs, since a worker also waits for the disk. */
#define WORKERS_PER_CPU 2
#define WORKERS_MIN 4
#define WORKERS_MAX 16
#define WAKE_SIGNAL SIGUSR1

struct worker {
	struct bc_thread thread;
	struct bc_fuse_session *session;
	uint8_t *scratch;
	_Atomic bool waiting;
};

struct bc_fuse_session {
	struct fuse_session *fuse;
	struct bc_fuse_requests *requests;
	struct worker workers[WORKERS_MAX];
	int worker_count;
	_Atomic bool stopping, unmounted;
};

static void *work(void *context)
{
	struct worker *worker = context;
	struct bc_fuse_session *session = worker->session;
	struct fuse_buf buffer = { 0 };
	int size, used = 0;

	bc_fuse_requests_enter(session->requests, worker->scratch);
	while (!session->stopping && !session->unmounted) {
		worker->waiting = true;
		size = fuse_session_receive_buf(session->fuse, &buffer);
		worker->waiting = false;
		if (size > 0) {
			used = MAX(used, size);
			fuse_session_process_buf(session->fuse, &buffer);
		} else if (size != -EINTR && size != -EAGAIN && size != -ENOMEM) {
			session->unmounted = true;
			bc_fuse_requests_ring(session->requests);
		}
	}
	if (used)
		explicit_bzero(buffer.mem, used);
	free(buffer.mem);
	return NULL;
}

static int workers_wanted(void)
{
	cpu_set_t cpus;
	int count = sched_getaffinity(0, sizeof(cpus), &cpus) ? WORKERS_MAX :
								WORKERS_PER_CPU * CPU_COUNT(&cpus);

	return MIN(MAX(count, WORKERS_MIN), WORKERS_MAX);
}

int bc_fuse_session_start(struct bc_fuse_session *session)
{
	int wanted = workers_wanted(), err = 0;

	session->stopping = false;
	while (!err && session->worker_count < wanted) {
		struct worker *worker = &session->workers[session->worker_count];

		worker->session = session;
		worker->scratch = bc_device_buffer(BC_FUSE_SCRATCH_SIZE);
		err = worker->scratch ? bc_thread_start(&worker->thread, work, worker) : -ENOMEM;
		if (err)
			free(worker->scratch);
		else
			session->worker_count++;
	}
	return session->worker_count ? 0 : err;
}

/* Not pthread_cancel(), which may strike just after read() has taken a request, and lose it. */
void bc_fuse_session_stop(struct bc_fuse_session *session)
{
	session->stopping = true;
	while (session->worker_count) {
		struct worker *worker = &session->workers[--session->worker_count];

		do {
			if (worker->waiting)
				pthread_kill(worker->thread.id, WAKE_SIGNAL);
		} while (!bc_thread_try_join(&worker->thread));
		explicit_bzero(worker->scratch, BC_FUSE_SCRATCH_SIZE);
		free(worker->scratch);
	}
}

bool bc_fuse_session_is_unmounted(struct bc_fuse_session *session)
{
	return session->unmounted;
}

static void on_wake_signal(int number)
{
	(void)number;
}

/* libfuse and fusermount3 give their reasons on standard error. */
static int mount_file(struct bc_fuse_session *session)
{
	int output = memfd_create("output", MFD_CLOEXEC), err = 0;
	char path[PATH_MAX], reason[256] = "";

	bc_fuse_file_path(session->requests->state, path);
	if (output < 0 || dup2(output, STDERR_FILENO) < 0) {
		err = bc_fail_errno("cannot mount %s", path);
	} else if (fuse_session_mount(session->fuse, path)) {
		if (pread(output, reason, sizeof(reason) - 1, 0) > 0)
			reason[strcspn(reason, "\n")] = '\0';
		err = bc_fail(-EOPNOTSUPP, "FUSE cannot mount %s (%s)", path, reason);
	}
	dup2(STDOUT_FILENO, STDERR_FILENO);
	if (output >= 0)
		close(output);
	return err;
}

int bc_fuse_session_new(struct bc_fuse_session **made, struct bc_fuse_requests *requests)
{
	struct bc_fuse_session *session = calloc(1, sizeof(*session));
	char options[128];
	char *words[] = { "bcryptsetup", options };
	struct fuse_args args = FUSE_ARGS_INIT(ARRAY_SIZE(words), words);

	*made = session;
	if (!session)
		return bc_fail_memory();
	session->requests = requests;
	sigaction(WAKE_SIGNAL, &(struct sigaction){ .sa_handler = on_wake_signal }, NULL);

	/* The mode keeps others out; without allow_other, root with another group would be too. */
	snprintf(options, sizeof(options),
		 "-osubtype=" BC_FUSE_SUBTYPE ",default_permissions,noexec%s%s",
		 requests->state->read_only ? ",ro" : "", geteuid() ? "" : ",allow_other");
	session->fuse = fuse_session_new(&args, &bc_fuse_file_operations,
					 sizeof(bc_fuse_file_operations), requests);
	fuse_opt_free_args(&args);
	return session->fuse ? mount_file(session) : bc_fail_memory();
}

void bc_fuse_session_free(struct bc_fuse_session *session)
{
	if (!session)
		return;
	bc_fuse_session_stop(session);
	bc_fuse_requests_fail_held(session->requests);
	if (session->fuse) {
		fuse_session_unmount(session->fuse);
		fuse_session_destroy(session->fuse);
	}
	free(session);
}
