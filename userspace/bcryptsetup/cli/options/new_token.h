/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that enrol tokens. Their names are systemd-cryptenroll's, where it has them. */
#ifndef BC_CLI_OPTIONS_NEW_TOKEN_H
#define BC_CLI_OPTIONS_NEW_TOKEN_H

#include "cli/options/key.h"

extern struct cli_option opt_tpm2_pcrs, opt_tpm2_with_pin, opt_tpm2_public_key;
extern struct cli_option opt_tpm2_public_key_pcrs, opt_fido2_pin, opt_fido2_presence;
extern struct cli_option opt_fido2_verification, opt_tang, opt_tang_thumbprint;
extern struct cli_option opt_with_passphrase, opt_renew_slot;
extern struct cli_option opt_unlock_tpm2_device, opt_unlock_fido2_device;

#define CLI_NEW_TOKEN_OPTIONS                                                                \
	&opt_tpm2_pcrs, &opt_tpm2_with_pin, &opt_tpm2_public_key, &opt_tpm2_public_key_pcrs, \
		&opt_fido2_pin, &opt_fido2_presence, &opt_fido2_verification, &opt_tang,     \
		&opt_tang_thumbprint, &opt_with_passphrase, &opt_renew_slot

/*
 * Whether any option asks for a token key. Call it before cli_key_params(), to which it leaves the
 * devices of the existing key.
 */
bool cli_take_token_params(struct bcs_token_params *params);

#endif
