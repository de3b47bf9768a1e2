/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command line. As with cryptsetup, options may stand before the verb. */
#ifndef BC_CLI_PARSE_H
#define BC_CLI_PARSE_H

#include "cli/verb.h"

/* Sets the options. @verb is NULL only with --help or --version. Reorders @argv. */
int cli_parse(int argc, char **argv, const struct cli_verb **verb, struct cli_call *call);

#endif
