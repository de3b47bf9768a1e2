/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opening a volume as the options say, for every verb that does. */
#ifndef BC_CLI_MAPPING_OPEN_H
#define BC_CLI_MAPPING_OPEN_H

#include "cli/mapping/timeout.h"
#include "cli/source.h"
#include "lib/mapping/mapping.h"

#define CLI_OPEN_OPTIONS                                                                       \
	CLI_SOURCE_OPTIONS, &opt_readonly, &opt_backend, &opt_allow_discards, &opt_persistent, \
		CLI_TIMEOUT_OPTIONS

extern struct cli_option opt_readonly, opt_backend;

/* With a NULL @name, the volume is named after its UUID. */
int cli_open(const char *device, const char *name, struct bc_mapping *mapping);

#endif
