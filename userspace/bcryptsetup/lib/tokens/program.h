/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Running a token program: the library's side of job.h. */
#ifndef BC_TOKENS_PROGRAM_H
#define BC_TOKENS_PROGRAM_H

#include "lib/tokens/job.h"

/*
 * Fails with the job's status and message, which are also set if the program gave no answer. A
 * program or a library that is missing gives BCS_UNAVAILABLE.
 */
int bc_token_program_run(enum bc_factor kind, struct bc_token_job *job, enum bc_token_task task);
/* "the TPM" */
const char *bc_token_title(enum bc_factor kind);

#endif
