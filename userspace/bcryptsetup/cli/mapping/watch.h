/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The process that acts when a volume's key expires, and clears up when the volume goes. */
#ifndef BC_CLI_MAPPING_WATCH_H
#define BC_CLI_MAPPING_WATCH_H

#include "cli/option.h"
#include "lib/mapping/mapping.h"

extern struct cli_option opt_timeout_hook;

/* Fails unless --timeout-hook, if given, can be run. */
int cli_watch_check_hook(void);
int cli_watch_start(const struct bc_mapping *mapping);

#endif
