// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/mapping/verbs.h"
#include "lib/backends/fuse/server.h"

static int run_serve(const struct cli_call *call)
{
	(void)call;
	return bc_fuse_serve();
}

const struct cli_verb verb_serve = {
	.name = BC_FUSE_SERVER_VERB,
	.operands = "NAME",
	.summary = "be the FUSE server of a volume; `open` starts this",
	.details =
		"This is the process that `ps` shows for a volume on the fuse back end. It cannot "
		"be started by hand. SIGTERM makes it close the volume once nothing uses it.",
	.example = "bcryptsetup open --backend fuse vault.img vault",
	.run = run_serve,
};
