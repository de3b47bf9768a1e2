// SPDX-License-Identifier: GPL-2.0-or-later
/* `suspend`, `resume` and `refresh`. */
#include "cli/agent.h"
#include "cli/library.h"

static int run_suspend(struct cli_call *call)
{
	return cli_take_mapping(call) ?: cli_check(bcs_suspend(call->mapping, cli_flags()));
}

const struct cli_verb verb_suspend = {
	.name = "suspend",
	.alias = "luksSuspend",
	.operands = "NAME",
	.summary = "wipe an open volume's key, and hold its I/O",
	.details =
		"Flushes the volume, wipes the key from the kernel or the FUSE server, and drops "
		"cached cleartext. Programs that touch the volume wait until `resume`. Swap is "
		"refused, and the root file system needs --force. The key of --integrity stays in "
		"the kernel. Where an ordinary user has mounted it, FUSE keeps its cached "
		"cleartext, so files may stay readable; `umount` clears that cache.",
	.example = "bcryptsetup suspend data",
	.options = CLI_OPTIONS(&opt_force),
	.run = run_suspend,
};

static int run_resume(struct cli_call *call)
{
	struct bcs_volume_params params;
	int err = cli_take_mapping(call);

	if (!err)
		err = cli_take_volume(call, NULL);
	if (!err)
		err = cli_volume_params(&params, NULL);
	if (!err)
		err = cli_check(bcs_resume(call->mapping, &params, call->key, cli_flags()));
#ifndef BC_PORTABLE
	cli_agent_end();
#endif
	return err;
}

#ifdef BC_PORTABLE
#define AGENT_OPTION
#else
#define AGENT_OPTION , &opt_ask
#endif

const struct cli_verb verb_resume = {
	.name = "resume",
	.alias = "luksResume",
	.operands = "NAME",
	.summary = "give a suspended or timed-out volume its key back",
	.details = "Takes any key of the volume, and starts its timeouts afresh. Its file may have "
		   "been moved, deleted or hidden. Repeat --header, and the options of a plain or "
		   "tcrypt volume, if it was opened with them.",
	.example = "bcryptsetup resume data",
	.options = CLI_OPTIONS(CLI_SOURCE_OPTIONS, &opt_disable_keyring AGENT_OPTION),
	.run = run_resume,
};

static int run_refresh(struct cli_call *call)
{
	struct bcs_volume_params params;
	struct bcs_open_params open;
	int err = cli_take_mapping(call);

	if (!err)
		err = cli_take_volume(call, NULL);
	if (!err)
		err = cli_volume_params(&params, NULL);
	if (!err)
		err = cli_open_params(&open, NULL);
	if (err)
		return err;
	return cli_check(bcs_refresh(call->mapping, &params, call->key, open.tuning, cli_flags()));
}

const struct cli_verb verb_refresh = {
	.name = "refresh",
	.operands = "NAME",
	.summary = "change the options of an open volume",
	.details = "Takes a key, and sets --allow-discards and dm-crypt's scheduling options as if "
		   "the volume were opened again: those that you leave out are switched off, "
		   "unless its header stores them. It does not work on the fuse back end, or on a "
		   "volume with integrity.",
	.example = "bcryptsetup refresh --allow-discards data",
	.options = CLI_OPTIONS(CLI_SOURCE_OPTIONS, &opt_allow_discards, CLI_PERF_OPTIONS,
			       &opt_disable_keyring),
	.run = run_refresh,
};
