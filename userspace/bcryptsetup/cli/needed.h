/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files that the command line names as a key, or as the source of one. */
#ifndef BC_CLI_NEEDED_H
#define BC_CLI_NEEDED_H

#include "cli/option.h"
#include "lib/device/device.h"

/* The option whose file or program @fits, or NULL. */
const struct cli_option *cli_key_option_find(bool (*fits)(const char *path, const void *context),
					     const void *context);
/* Fails if @device, which is about to be overwritten, is one of them. */
int cli_check_no_key(const struct bc_device *device);

#endif
