// SPDX-License-Identifier: GPL-2.0-or-later
/* `close` and `umount`. */
#include "cli/library.h"

static struct cli_option opt_deferred = {
	.name = "deferred",
	.help = "close it when its last user lets go",
};

static int run_close(struct cli_call *call)
{
	unsigned int flags = cli_flags() | (opt_deferred.given ? BCS_DEFERRED : 0);

	if (opt_deferred.given && opt_force.given)
		return bc_fail(-EINVAL, "--deferred waits and --force does not; give one of them");
	return cli_take_mapping(call) ?: cli_check(bcs_close(call->mapping, flags));
}

const struct cli_verb verb_close = {
	.name = "close",
	.alias = "luksClose",
	.operands = "NAME",
	.summary = "flush a volume, unmap it and wipe its key",
	.details = "NAME may also be the volume's device. A volume in use is left alone, and the "
		   "message names what holds it. --force is for a stick that was pulled out: it "
		   "detaches the mounts, and programs that still use them get I/O errors. Swap "
		   "made by `swap` is turned off first. cryptsetup's `remove` is the same.",
	.example = "bcryptsetup close data",
	.options = CLI_OPTIONS(&opt_deferred, &opt_force),
	.run = run_close,
};

static int run_umount(struct cli_call *call)
{
	return cli_check(bcs_mapping_find_mounted(cli_context, call->operands[0], &call->mapping) ?:
				 bcs_unmount(call->mapping, cli_flags()));
}

const struct cli_verb verb_umount = {
	.name = "umount",
	.operands = "DIR",
	.summary = "unmount a volume and close it",
	.details = "Returns when the data is on the medium, so a stick may then be pulled out. DIR "
		   "may also be the volume's name or device. --force is as for `close`.",
	.example = "bcryptsetup umount ~/vault",
	.options = CLI_OPTIONS(&opt_force),
	.run = run_umount,
};
