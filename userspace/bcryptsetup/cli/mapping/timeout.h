/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that make an open volume's key expire. */
#ifndef BC_CLI_MAPPING_TIMEOUT_H
#define BC_CLI_MAPPING_TIMEOUT_H

#include "cli/mapping/watch.h"

#define CLI_TIMEOUT_OPTIONS \
	&opt_key_timeout, &opt_idle_timeout, &opt_on_timeout, &opt_max_sleep, &opt_timeout_hook

extern struct cli_option opt_key_timeout, opt_idle_timeout, opt_on_timeout, opt_max_sleep;

int cli_timeout_read(struct bc_timeouts *timeouts);

#endif
