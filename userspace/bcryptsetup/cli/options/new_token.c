// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/options/new_token.h"

struct cli_option opt_tpm2_pcrs = {
	.name = "tpm2-pcrs",
	.kind = CLI_TEXT,
	.value_name = "LIST",
	.help = "the PCRs that must keep their values, such as 0+7 (default 7; empty for none)",
};

struct cli_option opt_tpm2_with_pin = {
	.name = "tpm2-with-pin",
	.negatable = true,
	.help = "the TPM needs a PIN too, which may be any text",
};

struct cli_option opt_tpm2_public_key = {
	.name = "tpm2-public-key",
	.kind = CLI_PATH,
	.value_name = "FILE",
	.help = "also need PCR values that this RSA key has signed, so that updates keep working",
};

struct cli_option opt_tpm2_public_key_pcrs = {
	.name = "tpm2-public-key-pcrs",
	.kind = CLI_TEXT,
	.value_name = "LIST",
	.help = "the PCRs that it signs (default 11)",
};

struct cli_option opt_fido2_pin = {
	.name = "fido2-with-client-pin",
	.negatable = true,
	.help = "the security key needs its PIN (the default; =no to do without)",
};

struct cli_option opt_fido2_presence = {
	.name = "fido2-with-user-presence",
	.negatable = true,
	.help = "it must be touched (the default; =no to do without)",
};

struct cli_option opt_fido2_verification = {
	.name = "fido2-with-user-verification",
	.negatable = true,
	.help = "it must verify its user by itself, as by a fingerprint",
};

struct cli_option opt_tang = {
	.name = "tang",
	.kind = CLI_TEXT,
	.value_name = "URL",
	.help = "the new key needs this Tang server",
};

struct cli_option opt_tang_thumbprint = {
	.name = "tang-thumbprint",
	.kind = CLI_TEXT,
	.value_name = "THP",
	.help = "what tang-show-keys prints on that server; without it, a terminal is asked",
};

struct cli_option opt_with_passphrase = {
	.name = "with-passphrase",
	.help = "the new key needs a passphrase as well as its tokens",
};

struct cli_option opt_renew_slot = {
	.name = "renew-slot",
	.kind = CLI_NUMBER,
	.value_name = "N",
	.max = BCS_SLOTS - 1,
	.help = "enrol this token key again, for the PCRs' present values, a new PIN or a new thumbprint",
};

struct cli_option opt_unlock_tpm2_device = {
	.name = "unlock-tpm2-device",
	.kind = CLI_PATH,
	.value_name = "DEVICE",
	.help = "the existing key is in this TPM",
};

struct cli_option opt_unlock_fido2_device = {
	.name = "unlock-fido2-device",
	.kind = CLI_PATH,
	.value_name = "DEVICE",
	.help = "the existing key is in this security key",
};

static bool is_refused(const struct cli_option *option)
{
	return option->given && !option->number;
}

/* A key that is renewed by itself has its tokens where they will be. */
static void hand_over(struct cli_option *device, const struct cli_option *unlock_device)
{
	if (unlock_device->given || !opt_token_only.given || !opt_renew_slot.given)
		cli_option_forget(device);
	cli_option_set_if_any(device, unlock_device->text);
}

bool cli_take_token_params(struct bcs_token_params *params)
{
	bool wanted = opt_tpm2_device.given || opt_fido2_device.given;

	*params = (struct bcs_token_params){
		.struct_size = sizeof(*params),
		.tpm2_device = opt_tpm2_device.text,
		.tpm2_pcrs = opt_tpm2_pcrs.text,
		.tpm2_public_key = opt_tpm2_public_key.text,
		.tpm2_public_key_pcrs = opt_tpm2_public_key_pcrs.text,
		.tpm2_signature = opt_tpm2_public_key.given || opt_renew_slot.given ?
					  opt_tpm2_signature.text :
					  NULL,
		.tpm2_with_pin = opt_tpm2_with_pin.number,
		.fido2_device = opt_fido2_device.text,
		.fido2_without_pin = is_refused(&opt_fido2_pin),
		.fido2_without_touch = is_refused(&opt_fido2_presence),
		.fido2_with_verification = opt_fido2_verification.number,
		.tang_url = opt_tang.text,
		.tang_thumbprint = opt_tang_thumbprint.text,
		.with_passphrase = opt_with_passphrase.given,
		.token_timeout = opt_token_timeout.number,
		.renew = opt_renew_slot.given,
		.renew_slot = opt_renew_slot.number,
	};
	for (struct cli_option *const *option = CLI_OPTIONS(CLI_NEW_TOKEN_OPTIONS); *option;
	     option++)
		wanted |= (*option)->given;
	if (opt_unlock_tpm2_device.given || opt_unlock_fido2_device.given)
		cli_option_set(&opt_token_only, NULL);
	hand_over(&opt_tpm2_device, &opt_unlock_tpm2_device);
	hand_over(&opt_fido2_device, &opt_unlock_fido2_device);
	if (wanted && !opt_token_only.given)
		cli_option_forget(&opt_token_timeout);
	if (params->tpm2_signature && !opt_tpm2_device.given)
		cli_option_forget(&opt_tpm2_signature);
	return wanted;
}
