// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/mapping/verbs.h"
#include "cli/mapping/watch.h"
#include "base/error.h"
#include "lib/device/mapper_names.h"
#include "lib/mapping/mapping.h"
#include "lib/mapping/mounted.h"
#include "lib/swap/swap.h"

static struct cli_option opt_deferred = {
	.name = "deferred",
	.help = "close it when its last user lets go",
};

static int run_close(const struct cli_call *call)
{
	struct bc_mapping mapping;
	const char *why;
	int err;

	if (opt_deferred.given && opt_force.given)
		return bc_fail(-EINVAL, "--deferred waits and --force does not; give one of them");
	bc_mapping_tidy();
	err = bc_mapping_find(call->operands[0], &mapping) ?: bc_swap_stop(&mapping);
	if (err)
		return err;
	why = mapping.errors ? bc_mount_fullness(&mapping) : "";
	err = bc_mapping_close(&mapping, opt_force.given    ? BC_CLOSE_FORCED :
					 opt_deferred.given ? BC_CLOSE_DEFERRED :
							      BC_CLOSE_IF_UNUSED);
	/* Its own layers, if `open` was killed before it had marked them. */
	if (!err && mapping.layout.delegate.what[0])
		bc_mapping_tidy();
	/* A program that wrote through the cache and never flushed has not heard of it. */
	if (!err && mapping.errors && !mapping.read_only)
		bc_warn("I/O to %s failed while it was open%s; some writes may be lost",
			mapping.device, why);
	/* Without udev, nothing else would remove the node when the device goes. */
	if (!err && opt_deferred.given && bc_mapper_is_node(mapping.name))
		err = cli_watch_start(&mapping);
	return err;
}

const struct cli_verb verb_close = {
	.name = "close",
	.alias = "luksClose",
	.operands = "NAME",
	.summary = "flush a volume, unmap it and wipe its key",
	.details =
		"NAME may also be the volume's device. A volume in use is left alone, and the "
		"message names what holds it. --force is for a stick that was pulled out: it "
		"detaches the mounts, and programs that still use them get I/O errors. Swap made by "
		"`swap` is turned off first.",
	.example = "bcryptsetup close data",
	.options = CLI_OPTIONS(&opt_deferred, &opt_force),
	.run = run_close,
};
