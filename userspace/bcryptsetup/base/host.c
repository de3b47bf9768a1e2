// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/host.h"

static _Thread_local struct bc_host *current;

struct bc_host *bc_host(void)
{
	static struct bc_host nobody;

	return current ?: &nobody;
}

struct bc_host *bc_host_switch(struct bc_host *host)
{
	struct bc_host *before = current;

	current = host;
	return before;
}

int bc_host_refused(int err, const char *message)
{
	int theirs = bc_failure_restore(&current->refusal);

	current->refusal.err = 0;
	return theirs ?: bc_fail(err, "%s", message);
}

int bc_progress(const char *step, uint64_t done, uint64_t total)
{
	const struct bcs_context_params *host = &bc_host()->params;

	if (!host->progress || host->progress(step, done, total, host->progress_user))
		return 0;
	return bc_host_refused(-EINTR, bc_words("%s was cancelled", step));
}

int bc_confirm_hazard(const struct bcs_hazard *hazard)
{
	const struct bcs_context_params *host = &bc_host()->params;

	if (!host->confirm)
		return bc_fail(-ECANCELED, "%s; to go on, give the context a {confirm} callback",
			       hazard->text);
	if (host->confirm(hazard, host->confirm_user))
		return 0;
	return bc_host_refused(-ECANCELED, "not confirmed; nothing was changed");
}
