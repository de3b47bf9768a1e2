// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/options/key.h"

struct cli_option opt_key_file = {
	.name = "key-file",
	.alias = "unlock-key-file",
	.letter = 'd',
	.kind = CLI_PATHS,
	.value_name = "FILE",
	.help = "the secret is this file's exact bytes; - is standard input",
};

struct cli_option opt_keyfile_offset = {
	.name = "keyfile-offset",
	.kind = CLI_NUMBER,
	.value_name = "BYTES",
	.max = INT64_MAX,
	.help = "skip this much of the key file",
};

struct cli_option opt_keyfile_size = {
	.name = "keyfile-size",
	.letter = 'l',
	.kind = CLI_NUMBER,
	.value_name = "BYTES",
	.max = BCS_KEY_FILE_MAX,
	.help = "take this much of the key file",
};

struct cli_option opt_key_slot = {
	.name = "key-slot",
	.letter = 'S',
	.kind = CLI_NUMBER,
	.value_name = "N",
	.max = BCS_SLOTS - 1,
	.help = "the slot that the key is in, or that a new key goes to",
};

struct cli_option opt_tries = {
	.name = "tries",
	.letter = 'T',
	.kind = CLI_NUMBER,
	.value_name = "COUNT",
	.help = "how often a terminal is asked (default 3; 0 for no limit)",
};

struct cli_option opt_timeout = {
	.name = "timeout",
	.letter = 't',
	.kind = CLI_DURATION,
	.value_name = "TIME",
	.help = "give up if no secret comes within this time",
};

struct cli_option opt_factor_file = {
	.name = "factor-file",
	.kind = CLI_PATH,
	.value_name = "FILE",
	.help = "the key takes this file as well as the passphrase",
};

struct cli_option opt_key_command = {
	.name = "key-command",
	.kind = CLI_PATH,
	.value_name = "PROGRAM",
	.help = "this program prints the secret; for our format, its input is a random line that "
		"the header stores (the challenge)",
};

struct cli_option opt_share_file = {
	.name = "share-file",
	.kind = CLI_PATHS,
	.value_name = "FILE",
	.help = "a file of shares, one a line; may be repeated",
};

struct cli_option opt_volume_key_file = {
	.name = "volume-key-file",
	.alias = "master-key-file",
	.kind = CLI_PATH,
	.value_name = "FILE",
	.help = "take the volume key itself from this file",
};

struct cli_option opt_token_only = {
	.name = "token-only",
	.help = "unlock by a token, with its PIN if need be, and never fall back to a passphrase",
};

struct cli_option opt_token_id = {
	.name = "token-id",
	.kind = CLI_NUMBER,
	.value_name = "N",
	.max = 31,
	.help = "LUKS2: try only this token, with its PIN if need be",
};

struct cli_option opt_token_type = {
	.name = "token-type",
	.kind = CLI_TEXT,
	.value_name = "TYPE",
	.help = "try only these tokens: tpm2, fido2 or tang; for LUKS2, such as systemd-tpm2",
};

struct cli_option opt_token_timeout = {
	.name = "token-timeout",
	.kind = CLI_DURATION,
	.value_name = "TIME",
	.min = 1,
	.max = 86400,
	.help = "how long each token may take (default 30s, or 10s for a server)",
};

struct cli_option opt_tpm2_device = {
	.name = "tpm2-device",
	.kind = CLI_PATH,
	.value_name = "DEVICE",
	.help = "the TPM: auto, a device, or a TCTI such as swtpm:path=SOCKET",
};

struct cli_option opt_tpm2_signature = {
	.name = "tpm2-signature",
	.kind = CLI_PATH,
	.value_name = "FILE",
	.help = "signed PCR values, from systemd-measure (default: where systemd keeps them)",
};

struct cli_option opt_fido2_device = {
	.name = "fido2-device",
	.kind = CLI_PATH,
	.value_name = "DEVICE",
	.help = "the security key: auto, or a device such as /dev/hidraw2",
};

struct bcs_key_params cli_key_params(void)
{
	/* The last is key_file, and the others are more_key_files. */
	if (opt_key_file.given)
		opt_key_file.texts[opt_key_file.given - 1] = NULL;
	return (struct bcs_key_params){
		.struct_size = sizeof(struct bcs_key_params),
		.key_file = opt_key_file.text,
		.key_file_offset = opt_keyfile_offset.number,
		.key_file_size = opt_keyfile_size.number,
		.key_command = opt_key_command.text,
		.share_files = opt_share_file.texts,
		.volume_key_file = opt_volume_key_file.text,
		.factor_file = opt_factor_file.text,
		.more_key_files = opt_key_file.texts,
		.has_slot = opt_key_slot.given,
		.slot = opt_key_slot.number,
		.tries = opt_tries.given ? MIN(opt_tries.number ?: UINT32_MAX, UINT32_MAX) : 0,
		.timeout = opt_timeout.number,
		.token_only = opt_token_only.given,
		.has_token_id = opt_token_id.given,
		.token_id = opt_token_id.number,
		.token_type = opt_token_type.text,
		.tpm2_device = opt_tpm2_device.text,
		.tpm2_signature = opt_tpm2_signature.text,
		.fido2_device = opt_fido2_device.text,
		.token_timeout = opt_token_timeout.number,
	};
}
