/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Collecting shares from files and from the prompt. */
#ifndef BC_CLI_VOLUME_SHARES_H
#define BC_CLI_VOLUME_SHARES_H

#include "cli/option.h"
#include "lib/crypto/secret_sharing.h"
#include "lib/volume/volume.h"

extern struct cli_option opt_share_file;

/*
 * Takes each --share-file, or starts with the line @typed, and asks for more as need be. @attempt
 * gets the secrets that they may stand for, until it gives 0.
 */
int cli_shares_unlock(const struct bc_volume *volume, const struct bc_secret *typed,
		      int (*attempt)(const uint8_t *secret, void *context), void *context);

#endif
