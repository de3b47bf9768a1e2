/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The program that we work for: its callbacks and settings. Each call of the library makes its
 * context's host that of the thread, so that the parts below need not pass it along.
 */
#ifndef BC_BASE_HOST_H
#define BC_BASE_HOST_H

#include "base/error.h"

struct bc_host {
	struct bcs_context_params params;
	bool stdin_is_taken; /* by a key file or by data, so it answers no question */
	struct bc_failure refusal; /* from bcs_refuse() */
};

/* Never NULL: a thread that has none gets one with no callbacks. */
struct bc_host *bc_host(void);
/* Returns the one before it, which may be NULL. */
struct bc_host *bc_host_switch(struct bc_host *host);

/* After a callback has returned false: fail for its reason, or if it gave none, with this one. */
int bc_host_refused(int err, const char *message);

/* Tell how many bytes of a long job are done. @total is 0 when unknown. -EINTR cancels the job. */
int bc_progress(const char *step, uint64_t done, uint64_t total);

/* Ask permission to destroy something, described as a sentence without its full stop. */
#define bc_confirm(kind, certain, ...) \
	bc_confirm_hazard(&(struct bcs_hazard){ kind, certain, bc_words(__VA_ARGS__) })
int bc_confirm_hazard(const struct bcs_hazard *hazard);

#endif
