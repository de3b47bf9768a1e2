/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The secret to enrol, and its KDF, as the command line says. */
#ifndef BC_CLI_VOLUME_NEWKEY_H
#define BC_CLI_VOLUME_NEWKEY_H

#include "cli/option.h"
#include "lib/volume/change.h"

extern struct cli_option opt_pbkdf, opt_iter_time, opt_pbkdf_iterations, opt_pbkdf_memory;
extern struct cli_option opt_pbkdf_parallel, opt_key_label, opt_verify_passphrase;
extern struct cli_option opt_new_keyfile, opt_new_keyfile_offset, opt_new_keyfile_size;
extern struct cli_option opt_new_factor_file, opt_new_key_command;

#define CLI_KDF_OPTIONS                                                                            \
	&opt_pbkdf, &opt_iter_time, &opt_pbkdf_iterations, &opt_pbkdf_memory, &opt_pbkdf_parallel, \
		&opt_key_label, &opt_verify_passphrase

#define CLI_NEW_KEY_OPTIONS                                                                \
	CLI_KDF_OPTIONS, &opt_new_keyfile, &opt_new_keyfile_offset, &opt_new_keyfile_size, \
		&opt_new_factor_file, &opt_new_key_command

/* All of @key but its secret. Call it first: it finds bad options before anything is asked. */
int cli_new_key_prepare(struct bc_new_key *key);

/*
 * The secret, by the --new-* options or asked for twice, for the volume called @name. A command is
 * given key->challenge, which starts out random. Free key->credential with bc_secret_free().
 */
int cli_new_key_read(struct bc_new_key *key, const char *name);
/* The same by --key-file, --key-command and --factor-file, which is how format is given its key. */
int cli_first_key_read(struct bc_new_key *key, const char *name);

/* A new passphrase alone, as it is typed. Clear it after a failure too. */
int cli_new_passphrase_read(struct bc_secret *passphrase, const char *name);

#endif
