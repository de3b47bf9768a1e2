/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that say how a volume is mapped. */
#ifndef BC_CLI_OPTIONS_OPEN_H
#define BC_CLI_OPTIONS_OPEN_H

#include "cli/options/key.h"
#include "cli/options/volume.h"

extern struct cli_option opt_backend, opt_key_timeout, opt_idle_timeout, opt_on_timeout;
extern struct cli_option opt_max_sleep, opt_timeout_hook, opt_disable_keyring, opt_perf[];
extern struct cli_option opt_lock_on_sleep;

#define CLI_TIMEOUT_OPTIONS \
	&opt_key_timeout, &opt_idle_timeout, &opt_on_timeout, &opt_max_sleep, &opt_timeout_hook
#define CLI_PERF_OPTIONS &opt_perf[0], &opt_perf[1], &opt_perf[2], &opt_perf[3], &opt_perf[4]
#define CLI_OPEN_OPTIONS                                                                       \
	CLI_SOURCE_OPTIONS, &opt_readonly, &opt_backend, &opt_allow_discards, &opt_persistent, \
		CLI_TIMEOUT_OPTIONS, &opt_lock_on_sleep, CLI_PERF_OPTIONS, &opt_disable_keyring

unsigned int cli_open_flags(void);
int cli_open_params(struct bcs_open_params *params, const char *name);

#endif
