// SPDX-License-Identifier: GPL-2.0-or-later
#include "libexec/token/serve.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/secure_memory.h"
#include "base/status.h"

static void run(struct bc_token_job *job, bc_token_task_fn *task)
{
	struct bc_failure failure = bc_failure_save(task ? task(job) : 0);

	if (failure.err != -EKEYREJECTED || !job->status)
		job->status = bc_status_of(&failure);
	snprintf(job->message, sizeof(job->message), "%.*s", (int)sizeof(job->message) - 1,
		 failure.err ? failure.message : "");
}

static void interrupt_call(int number)
{
	(void)number;
}

void bc_token_outlast_interrupt(void)
{
	const struct sigaction action = { .sa_handler = interrupt_call };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
}

int bc_token_serve(bc_token_task_fn *const tasks[BC_TOKEN_TASKS])
{
	struct bc_token_job *job = bc_secret_alloc(sizeof(*job));
	const ssize_t size = sizeof(*job);
	bool served = false;

	/* The tokens' libraries keep secrets in ordinary memory. */
	prctl(PR_SET_DUMPABLE, 0);
	if (!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }))
		mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT);
	prctl(PR_SET_PDEATHSIG, SIGINT);
	signal(SIGPIPE, SIG_IGN);
	if (job && recv(STDIN_FILENO, job, size, MSG_WAITALL) == size && job->size == size &&
	    job->task < BC_TOKEN_TASKS) {
		/* In case the library is no longer there to end us. */
		alarm(job->timeout + 2 * BC_TOKEN_GRACE_SECONDS);
		run(job, tasks[job->task]);
		served = send(STDIN_FILENO, job, size, 0) == size;
	} else {
		fputs("this program serves only libbcryptsetup of its own release\n", stderr);
	}
	bc_secret_free(job);
	return !served;
}
