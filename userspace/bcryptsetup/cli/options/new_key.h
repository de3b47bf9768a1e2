/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that give a new key its secret, its label and its KDF. */
#ifndef BC_CLI_OPTIONS_NEW_KEY_H
#define BC_CLI_OPTIONS_NEW_KEY_H

#include "cli/options/key.h"

extern struct cli_option opt_pbkdf, opt_iter_time, opt_pbkdf_iterations, opt_pbkdf_memory;
extern struct cli_option opt_pbkdf_parallel, opt_key_label, opt_verify_passphrase;
extern struct cli_option opt_new_keyfile, opt_new_keyfile_offset, opt_new_keyfile_size;
extern struct cli_option opt_new_factor_file, opt_new_key_command, opt_use_random, opt_use_urandom;

#define CLI_KDF_OPTIONS                                                                            \
	&opt_pbkdf, &opt_iter_time, &opt_pbkdf_iterations, &opt_pbkdf_memory, &opt_pbkdf_parallel, \
		&opt_key_label, &opt_verify_passphrase, &opt_use_random, &opt_use_urandom
#define CLI_NEW_KEY_OPTIONS                                                                \
	CLI_KDF_OPTIONS, &opt_new_keyfile, &opt_new_keyfile_offset, &opt_new_keyfile_size, \
		&opt_new_factor_file, &opt_new_key_command

struct bcs_key_params cli_new_key_params(void);
/* It goes in the slot that @slot gives, which may be NULL. */
struct bcs_enrol_params cli_enrol_params(const struct cli_option *slot);

#endif
