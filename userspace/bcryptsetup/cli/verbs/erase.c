// SPDX-License-Identifier: GPL-2.0-or-later
/* `erase` and `destroy`. */
#include "cli/library.h"

static int run_erase(struct cli_call *call)
{
	int err = cli_take_volume(call, call->operands[0]);

	if (err)
		return err;
	return cli_check(bcs_erase(call->volume, cli_flags()));
}

const struct cli_verb verb_erase = {
	.name = "erase",
	.alias = "luksErase",
	.operands = "DEV",
	.summary = "overwrite every key, so that the data is lost",
	.details = "It needs no key. Without a terminal it needs -q --force. Header backups still "
		   "open the data.",
	.example = "bcryptsetup erase /dev/sdb1",
	.options = CLI_OPTIONS(&opt_header, &opt_force),
	.run = run_erase,
};

static int run_destroy(struct cli_call *call)
{
	int err = cli_take_volume(call, call->operands[0]);

	if (err)
		return err;
	return cli_check(bcs_destroy(call->volume, call->key, cli_flags()));
}

const struct cli_verb verb_destroy = {
	.name = "destroy",
	.operands = "DEV",
	.summary = "erase every key, and leave proof that your passphrase can check",
	.details = "Afterwards the key that was given opens nothing, and answers \"this volume was "
		   "destroyed\". Without a terminal it needs -q --force.",
	.example = "bcryptsetup destroy /dev/sdb1",
	.options = CLI_OPTIONS(&opt_header, &opt_force, CLI_UNLOCK_OPTIONS),
	.run = run_destroy,
};
