/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the token programs share: their side of lib/tokens/job.h. */
#ifndef BC_TOKEN_SERVE_H
#define BC_TOKEN_SERVE_H

#include "lib/tokens/job.h"

/* Returns 0, or fails with bc_token_fail() or bc_fail(). */
typedef int bc_token_task_fn(struct bc_token_job *job);

/*
 * All of main(). A NULL task succeeds. Standard error reaches the user only as the library's debug
 * log, so it must never show a secret.
 */
int bc_token_serve(bc_token_task_fn *const tasks[BC_TOKEN_TASKS]);

/*
 * For a token that must be left tidy. Ctrl-C, a hang-up, or the end of the library's process, then only makes
 * a waiting system call fail.
 */
void bc_token_outlast_interrupt(void);

/* For the statuses from BCS_TOKEN_ABSENT to BCS_PCRS_CHANGED. */
#define bc_token_fail(job, why, ...) ((job)->status = (why), bc_fail(-EKEYREJECTED, __VA_ARGS__))
#define bc_token_warn(job, ...) snprintf((job)->warning, sizeof((job)->warning), __VA_ARGS__)

#endif
