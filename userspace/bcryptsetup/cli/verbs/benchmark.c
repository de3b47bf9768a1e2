// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/library.h"

static int run_benchmark(struct cli_call *call)
{
	const struct bcs_format_params format = cli_format_params();
	const struct bcs_enrol_params enrol = cli_enrol_params(NULL);

	return cli_check_and_print(call, bcs_benchmark(cli_context, &format, &enrol, &call->json));
}

const struct cli_verb verb_benchmark = {
	.name = "benchmark",
	.summary = "measure the AES engines and the KDFs on this CPU",
	.details = "Ciphers run on one core, in cache and without any disk; OpenSSL goes sector by "
		   "sector. The KDF rows are the costs that a new key would get. With --cipher or "
		   "--key-size, only that cipher is measured.",
	.example = "bcryptsetup benchmark",
	.options = CLI_OPTIONS(&opt_cipher, &opt_key_size, &opt_sector_size, &opt_iter_time,
			       &opt_pbkdf_memory),
	.run = run_benchmark,
};
