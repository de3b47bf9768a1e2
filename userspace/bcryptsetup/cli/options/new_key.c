// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/options/new_key.h"

struct cli_option opt_pbkdf = {
	.name = "pbkdf",
	.kind = CLI_TEXT,
	.value_name = "KDF",
	.choices = "pbkdf2|argon2id",
	.help = "how the new key is derived (default pbkdf2)",
};

struct cli_option opt_iter_time = {
	.name = "iter-time",
	.letter = 'i',
	.kind = CLI_NUMBER,
	.value_name = "MS",
	.min = 1,
	.max = 600000,
	.help = "how long that should take, in milliseconds (default 2000)",
};

struct cli_option opt_pbkdf_iterations = {
	.name = "pbkdf-force-iterations",
	.kind = CLI_NUMBER,
	.value_name = "COUNT",
	.min = 1,
	.max = 1 << 27,
	.help = "use exactly this many iterations, with no timing (PBKDF2: 1000 or more)",
};

struct cli_option opt_pbkdf_memory = {
	.name = "pbkdf-memory",
	.kind = CLI_NUMBER,
	.value_name = "KIB",
	.min = 8,
	.max = 1 << 22,
	.help = "Argon2id's memory (default up to 1 GiB)",
};

struct cli_option opt_pbkdf_parallel = {
	.name = "pbkdf-parallel",
	.kind = CLI_NUMBER,
	.value_name = "LANES",
	.min = 1,
	.max = 16,
	.help = "Argon2id's lanes (default up to 4)",
};

struct cli_option opt_key_label = {
	.name = "key-label",
	.kind = CLI_TEXT,
	.value_name = "TEXT",
	.help = "a key's name, which only key holders can read",
};

struct cli_option opt_verify_passphrase = {
	.name = "verify-passphrase",
	.letter = 'y',
	.help = "no effect: a terminal is always asked twice",
};

struct cli_option opt_new_keyfile = {
	.name = "new-keyfile",
	.alias = "new-key-file",
	.kind = CLI_PATH,
	.value_name = "FILE",
	.help = "the new secret is this file's exact bytes",
};

struct cli_option opt_new_keyfile_offset = {
	.name = "new-keyfile-offset",
	.kind = CLI_NUMBER,
	.value_name = "BYTES",
	.max = INT64_MAX,
	.help = "skip this much of the new key file",
};

struct cli_option opt_new_keyfile_size = {
	.name = "new-keyfile-size",
	.kind = CLI_NUMBER,
	.value_name = "BYTES",
	.max = BCS_KEY_FILE_MAX,
	.help = "take this much of the new key file",
};

struct cli_option opt_new_factor_file = {
	.name = "new-factor-file",
	.kind = CLI_PATH,
	.value_name = "FILE",
	.help = "the new key takes this file as well as its passphrase",
};

struct cli_option opt_new_key_command = {
	.name = "new-key-command",
	.kind = CLI_PATH,
	.value_name = "PROGRAM",
	.help = "the new secret is what this program prints; see --key-command",
};

#define SAME_RANDOM .help = "no effect: keys always come from OpenSSL, which the kernel seeds"

struct cli_option opt_use_random = { .name = "use-random", SAME_RANDOM };
struct cli_option opt_use_urandom = { .name = "use-urandom", SAME_RANDOM };

struct bcs_key_params cli_new_key_params(void)
{
	const struct bcs_key_params old = cli_key_params();

	if (opt_new_keyfile.given || opt_new_key_command.given)
		cli_options_warn(CLI_OPTIONS(&opt_verify_passphrase), "on a key that is not typed");
	return (struct bcs_key_params){
		.struct_size = sizeof(struct bcs_key_params),
		.key_file = opt_new_keyfile.text,
		.key_file_offset = opt_new_keyfile_offset.number,
		.key_file_size = opt_new_keyfile_size.number,
		.key_command = opt_new_key_command.text,
		.factor_file = opt_new_factor_file.text,
		.tries = old.tries,
		.timeout = old.timeout,
	};
}

struct bcs_enrol_params cli_enrol_params(const struct cli_option *slot)
{
	return (struct bcs_enrol_params){
		.struct_size = sizeof(struct bcs_enrol_params),
		.key_label = opt_key_label.text,
		.has_slot = slot && slot->given,
		.slot = slot ? slot->number : 0,
		.pbkdf = opt_pbkdf.text,
		.milliseconds = opt_iter_time.number,
		.iterations = opt_pbkdf_iterations.number,
		.memory_kib = opt_pbkdf_memory.number,
		.lanes = opt_pbkdf_parallel.number,
	};
}
