/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Collecting shares from files and from the prompt. */
#ifndef BC_CLI_VOLUME_SHARES_H
#define BC_CLI_VOLUME_SHARES_H

#include "cli/option.h"
#include "lib/keys/shares.h"
#include "lib/volume/volume.h"

extern struct cli_option opt_share_file;

/* From each --share-file, or starting with the line @typed; then asks until there are enough. */
int cli_shares_read(struct bc_credential **credential, const struct bc_volume *volume,
		    const struct bc_secret *typed);

#endif
