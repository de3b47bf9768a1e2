/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Questions to the user, at a terminal or through standard input. */
#ifndef BC_CLI_PROMPT_H
#define BC_CLI_PROMPT_H

#include "base/secure_memory.h"

#define CLI_LINE_MAX 4096

/* Whether answers come from a terminal, so that asking again makes sense. */
bool cli_interactive(void);

/* Standard input carries data or a key file: ask at the controlling terminal, if there is one. */
void cli_reserve_stdin(void);

/*
 * One line, less its LF or CRLF, perhaps empty. A terminal shows @prompt and no echo, and is put
 * back however the process ends. A pipe is read no further than the line, so the next call gets
 * the next. Fails with -EMSGSIZE past CLI_LINE_MAX bytes, with -ENODATA at the end of input, and
 * with -ETIMEDOUT after @timeout seconds unless that is 0.
 */
int cli_prompt_secret(const char *prompt, uint64_t timeout, struct bc_secret *line);

/* Have @ask answer in the place of cli_prompt_secret(), as a terminal would. @prompt is escaped. */
typedef int cli_ask_fn(const char *prompt, uint64_t timeout, struct bc_secret *line);
void cli_prompt_redirect(cli_ask_fn *ask);

/*
 * Get leave to destroy something, described as a sentence without its full stop. A terminal asks
 * for YES. -q stands in for that, but where @needs_force (a signature or the last key would go)
 * only together with --force. A refusal is -ECANCELED, or -EEXIST for want of --force.
 */
int cli_confirm(bool needs_force, const char *format, ...) BC_PRINTF(2, 3);

#endif
