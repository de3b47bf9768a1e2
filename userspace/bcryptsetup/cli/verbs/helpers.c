// SPDX-License-Identifier: GPL-2.0-or-later
/* `watch` and `serve`, which the library starts in the background. */
#include "cli/library.h"

static int run_watch(struct cli_call *call)
{
	return cli_check(bcs_watch(cli_context, call->operands[0], opt_timeout_hook.text));
}

const struct cli_verb verb_watch = {
	.name = "watch",
	.operands = "NAME",
	.summary = "act each time that a volume's key expires",
	.details = "Drops the cached cleartext and runs the hook, until the volume is closed. "
		   "`open` starts this in the background when it sets a timeout. The key expires "
		   "whether or not a watcher runs. One also runs wherever udev would not take a "
		   "name out of /dev/mapper when its device goes: for root's FUSE volumes, and "
		   "after `close --deferred` without udev.",
	.example = "bcryptsetup watch data --timeout-hook /usr/local/bin/tell-me",
	.options = CLI_OPTIONS(&opt_timeout_hook),
	.run = run_watch,
};

static int run_serve(struct cli_call *call)
{
	(void)call;
	return cli_check(bcs_serve(cli_context));
}

const struct cli_verb verb_serve = {
	.name = "serve",
	.operands = "NAME",
	.summary = "be the FUSE server of a volume; `open` starts this",
	.details =
		"This is the process that `ps` shows for a volume on the fuse back end. It cannot "
		"be started by hand. SIGTERM makes it close the volume once nothing uses it.",
	.example = "bcryptsetup open --backend fuse vault.img vault",
	.run = run_serve,
};
