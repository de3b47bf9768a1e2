/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asking for a passphrase through another program: systemd's password agents, or the splash. */
#ifndef BC_CLI_AGENT_H
#define BC_CLI_AGENT_H

#include <bcryptsetup.h>

#include "cli/option.h"

extern struct cli_option opt_ask;

/* The library's `ask` callback, through the agent that --ask names, for the volume called @name. */
bool cli_agent_ask(struct bcs_question *question, void *name);
/* Wipe the cached passphrases that were not needed. */
void cli_agent_end(void);

#endif
