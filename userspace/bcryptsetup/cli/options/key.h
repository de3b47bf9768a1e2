/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that say where the secret of a key comes from. */
#ifndef BC_CLI_OPTIONS_KEY_H
#define BC_CLI_OPTIONS_KEY_H

#include <bcryptsetup.h>

#include "cli/option.h"

extern struct cli_option opt_key_file, opt_keyfile_offset, opt_keyfile_size, opt_tries, opt_timeout;
extern struct cli_option opt_key_slot, opt_factor_file, opt_key_command, opt_share_file;
extern struct cli_option opt_volume_key_file, opt_token_only, opt_token_id, opt_token_type;
extern struct cli_option opt_token_timeout, opt_tpm2_device, opt_tpm2_signature, opt_fido2_device;

#define CLI_SECRET_OPTIONS \
	&opt_key_file, &opt_keyfile_offset, &opt_keyfile_size, &opt_tries, &opt_timeout
#define CLI_TOKEN_OPTIONS                                                       \
	&opt_token_only, &opt_token_type, &opt_token_timeout, &opt_tpm2_device, \
		&opt_tpm2_signature, &opt_fido2_device
#define CLI_UNLOCK_OPTIONS                                                                      \
	CLI_SECRET_OPTIONS, &opt_key_slot, &opt_factor_file, &opt_key_command, &opt_share_file, \
		CLI_TOKEN_OPTIONS

struct bcs_key_params cli_key_params(void);

#endif
