/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One secret from a key file, a pipe or the terminal, whatever format it is for. */
#ifndef BC_CLI_SECRET_H
#define BC_CLI_SECRET_H

#include "cli/key_file.h"

extern struct cli_option opt_key_file, opt_keyfile_offset, opt_keyfile_size, opt_tries, opt_timeout;
extern struct cli_option opt_key_slot;

#define CLI_SECRET_OPTIONS \
	&opt_key_file, &opt_keyfile_offset, &opt_keyfile_size, &opt_tries, &opt_timeout

/* The exact bytes of --key-file, or else a line asked for with "@prompt for @name: ". Never empty. */
int cli_secret_read(struct bc_secret *secret, const char *prompt, const char *name);

/* Whether to ask again after attempt number @attempt (from 1) gave @err. Says why, or hints. */
bool cli_secret_retry(int err, unsigned int attempt);
/* The same, where the caller knows that @err may come of a typing mistake. */
bool cli_secret_ask_again(int err, unsigned int attempt);
/* For those who count the tries themselves: after the last, which gave @err. */
void cli_hint_at_keyboard(int err);
/* After @secret was refused, by a volume of @ours or not: what may be wrong with --key-file. */
void cli_hint_at_key_file(struct bc_secret secret, bool ours);
/* Where the secret is neither typed nor in --key-file. @when is as for cli_options_warn(). */
void cli_secret_warn_unused(const char *when);

/* A line that is not empty, asked for with "@prompt for @name: ". */
int cli_passphrase_read(struct bc_secret *secret, const char *prompt, const char *name);
/* Gives @err, a prompt's. Where a file would have done better, the message names that option. */
int cli_advise_file(int err, const struct cli_option *file);

#endif
