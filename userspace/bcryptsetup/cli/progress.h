/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The progress of a long job: a line on a terminal, or JSON lines on standard output. */
#ifndef BC_CLI_PROGRESS_H
#define BC_CLI_PROGRESS_H

#include "cli/option.h"

extern struct cli_option opt_progress_json;

/* The library's callback. */
bool cli_progress(const char *step, uint64_t done, uint64_t total, void *unused);
/* End the line on the terminal. A message does so too. */
void cli_progress_end(void);
/* Once there is progress, Ctrl-C and its like stop the job through the callback. */
void cli_progress_allow_stop(void);

#endif
