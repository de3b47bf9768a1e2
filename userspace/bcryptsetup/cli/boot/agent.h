/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asking for a passphrase through another program: systemd's password agents, or the splash. */
#ifndef BC_CLI_BOOT_AGENT_H
#define BC_CLI_BOOT_AGENT_H

#include "base/util.h"

/*
 * From now on, @agent ("systemd" or "plymouth") takes the questions about the volume @name. With
 * @share, systemd may answer the first with the passphrases just typed for other volumes.
 */
void cli_agent_use(const char *agent, const char *name, bool share);

/* While set, the answer is a PIN: it is neither taken from the shared passphrases nor put there. */
void cli_agent_set_private(bool is_private);

/* Whether the next try needs no typing, since such a passphrase is at hand. */
bool cli_agent_has_answer(void);

/* Have the next question say that what was typed is wrong. */
void cli_agent_reject(void);

/* Wipe the passphrases that were not needed. */
void cli_agent_end(void);

#endif
