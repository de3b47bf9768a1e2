/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --help, from the tables of verbs and options. */
#ifndef BC_CLI_HELP_H
#define BC_CLI_HELP_H

#include "cli/verb.h"

/* For one verb, or the list of verbs if @verb is NULL. */
void cli_help(const struct cli_verb *verb);

#endif
