/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Messages, on standard error. Each is escaped, so it may quote a label or a path as it is. */
#ifndef BC_CLI_OUTPUT_H
#define BC_CLI_OUTPUT_H

#include "base/error.h"

/* "bcryptsetup: <message>". Warnings go through bc_warn(), errors through bc_fail(). */
void cli_note(const char *format, ...) BC_PRINTF(1, 2);
void cli_log(enum bcs_log_level level, const char *message, void *unused);

/* To standard output, as it is, and not through stdio's buffer, which would keep a copy. */
int cli_print_secret(const void *secret, size_t size);

/* A progress line with rate and time left, for a terminal. */
bool cli_progress(const char *step, uint64_t done, uint64_t total, void *unused);
/* End that line. A message does so too. */
void cli_progress_end(void);

#endif
