/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Questions at the terminal: the library's `ask` and `confirm` callbacks. */
#ifndef BC_CLI_PROMPT_H
#define BC_CLI_PROMPT_H

#include <bcryptsetup.h>

/* Whether there is one: standard input, or else the controlling terminal. */
bool cli_terminal_open(void);

/* Shows the prompt and no echo, and puts the terminal back however the process ends. */
bool cli_terminal_ask(struct bcs_question *question, void *unused);
/*
 * Asks for YES. -q stands in for that, but where the loss is certain, only together with --force.
 */
bool cli_terminal_confirm(const struct bcs_hazard *hazard, void *unused);

#endif
