/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unlocking a volume of ours, as the command line says. */
#ifndef BC_CLI_VOLUME_UNLOCK_H
#define BC_CLI_VOLUME_UNLOCK_H

#include "cli/volume/load.h"
#include "cli/secret.h"
#include "cli/volume/shares.h"

extern struct cli_option opt_factor_file, opt_key_command;

#define CLI_UNLOCK_OPTIONS \
	CLI_SECRET_OPTIONS, &opt_key_slot, &opt_factor_file, &opt_key_command, &opt_share_file

/* Gets the secret, again if a terminal gave a wrong one, and warns of bands that are not good. */
int cli_volume_unlock(struct bc_volume *volume);

struct cli_unlocking {
	const char *prompt; /* "Passphrase to remove"; NULL for the usual one */
	/* Holds the data, or is NULL. With it, a volume key may be merely assumed (volume_key.h). */
	struct bc_device *data;
	/* Set where --force means something else, and vouches for no volume key: when it would. */
	const char *force_counts;
	bool any_slot; /* --key-slot means something else to this verb */
	bool no_warning;
	bool keep_credential;
	struct bc_credential *credential; /* if kept: the one that worked, for bc_secret_free() */
};

int cli_volume_unlock_as(struct bc_volume *volume, struct cli_unlocking *how);

/* Whether the command line names a key, for verbs that can do without. */
bool cli_key_given(void);
void cli_volume_warn_of_bands(const struct bc_volume *volume);

#endif
