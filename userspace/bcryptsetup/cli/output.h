/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Messages, on standard error. Each is escaped, so it may quote a label or a path as it is. */
#ifndef BC_CLI_OUTPUT_H
#define BC_CLI_OUTPUT_H

#include "base/error.h"

/* bc_note() and bc_warn() come here too. */
void cli_log(enum bcs_log_level level, const char *message, void *unused);
/* The failure last recorded, which was @err. With --json, it is an object on one line. */
void cli_print_failure(int err, int exit_code);

/* To standard output, as it is, and not through stdio's buffer, which would keep a copy. */
int cli_print_secret(const void *secret, size_t size);
/* Whether @path, which may be NULL, is another name for it. */
bool cli_is_stdout(const char *path);
/* A reader that leaves, or a limit on file sizes, then becomes an error that we can explain. */
void cli_ignore_write_signals(void);

#endif
