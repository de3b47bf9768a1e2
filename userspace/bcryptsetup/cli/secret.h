/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One secret from a key file, a pipe or the terminal, whatever format it is for. */
#ifndef BC_CLI_SECRET_H
#define BC_CLI_SECRET_H

#include "cli/option.h"
#include "lib/base/secret.h"

extern struct cli_option opt_key_file, opt_keyfile_offset, opt_keyfile_size, opt_tries, opt_timeout;
extern struct cli_option opt_key_slot;

#define CLI_SECRET_OPTIONS \
	&opt_key_file, &opt_keyfile_offset, &opt_keyfile_size, &opt_tries, &opt_timeout

/* The exact bytes of --key-file, or else a line asked for with "@prompt for @name: ". Never empty. */
int cli_secret_read(struct bc_secret *secret, const char *prompt, const char *name);

/* Whether to ask again after attempt number @attempt (from 1) gave @err. If so, says why. */
bool cli_secret_retry(int err, unsigned int attempt);

/*
 * The exact bytes of @path, where "-" is standard input: @size of them from @offset, or with a
 * @size of 0 all, up to 8 MiB. Never empty. Also for --volume-key-file.
 */
int cli_key_file_read(struct bc_secret *secret, const char *path, uint64_t offset, uint64_t size);
/* The same from an open descriptor, called @name. */
int cli_key_stream_read(struct bc_secret *secret, int fd, const char *name, uint64_t size);

/* A line that is not empty, asked for with "@prompt for @name: ". */
int cli_passphrase_read(struct bc_secret *secret, const char *prompt, const char *name);

#endif
