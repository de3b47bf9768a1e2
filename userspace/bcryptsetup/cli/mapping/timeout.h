/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that make an open volume's key expire, and the process that watches for that. */
#ifndef BC_CLI_MAPPING_TIMEOUT_H
#define BC_CLI_MAPPING_TIMEOUT_H

#include "cli/option.h"
#include "lib/mapping/mapping.h"

#define CLI_TIMEOUT_OPTIONS \
	&opt_key_timeout, &opt_idle_timeout, &opt_on_timeout, &opt_max_sleep, &opt_timeout_hook

extern struct cli_option opt_key_timeout, opt_idle_timeout, opt_on_timeout, opt_max_sleep;
extern struct cli_option opt_timeout_hook;

int cli_timeout_read(struct bc_timeouts *timeouts);
/* Start the watcher of a mapping that has a timeout. If it must not have one, close it again. */
int cli_timeout_start(const struct bc_mapping *mapping);

#endif
