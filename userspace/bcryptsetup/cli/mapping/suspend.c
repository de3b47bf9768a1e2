// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "cli/mapping/verbs.h"
#include "cli/needed.h"
#include "cli/source.h"
#include "base/error.h"
#include "lib/device/holder.h"
#include "lib/device/stack.h"
#include "lib/mapping/page_cache.h"
#include "lib/mapping/flush.h"
#include "lib/mapping/swap_and_root.h"
#include "lib/mapping/mounted.h"

static int check_connected(const struct bc_mapping *mapping)
{
	if (mapping->state == BC_MAPPING_DISCONNECTED)
		return bc_fail(-ENODEV,
			       "%s has lost its device; run `bcryptsetup close --force %s`",
			       mapping->name, mapping->name);
	return 0;
}

static int take_key(struct bc_mapping *mapping)
{
	int err = bc_hazard_check_lock(mapping, opt_force.given);

	if (err)
		return err;
	/* A failed flush is no reason to keep the key. */
	if (bc_mapping_flush(mapping))
		bc_warn("%s", bc_error_message());
	err = bc_mapping_refresh(mapping);
	if (err || mapping->state == BC_MAPPING_LOCKED)
		return err;
	err = mapping->backend->suspend(mapping);
	if (!err)
		bc_cache_fit_limits(mapping);
	return err;
}

static int run_suspend(const struct cli_call *call)
{
	struct bc_mapping mapping;
	int err = bc_mapping_find(call->operands[0], &mapping) ?: check_connected(&mapping);

	/* One that has timed out cannot flush, and has no key left to wipe. */
	if (!err && mapping.state == BC_MAPPING_ACTIVE)
		err = take_key(&mapping);
	if (!err)
		bc_cache_drop(&mapping);
	return err;
}

static bool lies_on(const char *path, const void *mapping)
{
	return strcmp(path, "-") != 0 && bc_mount_holds(mapping, path);
}

/* To read it would wait for this very command, and no signal ends that. */
static int check_key_outside(const struct bc_mapping *mapping)
{
	const struct cli_option *option = opt_header.given && lies_on(opt_header.text, mapping) ?
						  &opt_header :
						  cli_key_option_find(lies_on, mapping);

	if (!option || opt_force.given)
		return 0;
	return bc_fail(-EINVAL,
		       "the file of --%s lies on %s itself, which is locked; use another copy or "
		       "key, or give --force if the file is held in memory",
		       option->name, mapping->name);
}

static int run_resume(const struct cli_call *call)
{
	struct cli_source source = { 0 };
	struct bc_mapping mapping;
	int err = bc_mapping_find(call->operands[0], &mapping) ?: check_connected(&mapping);

	if (err)
		return err;
	if (mapping.state == BC_MAPPING_ACTIVE && !mapping.suspended)
		return bc_fail(-EINVAL, "%s is not locked, so there is nothing to resume",
			       mapping.name);
	/* To load a token's plugin from there would wait for this very command. */
	if (mapping.devno && bc_stack_above(mapping.devno, bc_holder_is_root))
		cli_tokens_withheld = "while the root file system is locked";
	err = check_key_outside(&mapping) ?: cli_source_unlock_open(&source, &mapping);
	/* The prompt may have taken a long time. */
	if (!err)
		err = bc_mapping_refresh(&mapping) ?: check_connected(&mapping);
	if (!err)
		err = mapping.backend->resume(&mapping, &source.layout);
	cli_source_release(&source);
	if (!err)
		bc_cache_fit_limits(&mapping);
	return err;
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
		"the kernel. Where an ordinary user has mounted it, fuse2fs keeps its cached "
		"cleartext, so files may stay readable; `umount` removes them.",
	.example = "bcryptsetup suspend data",
	.options = CLI_OPTIONS(&opt_force),
	.run = run_suspend,
};

const struct cli_verb verb_resume = {
	.name = "resume",
	.alias = "luksResume",
	.operands = "NAME",
	.summary = "give a suspended or timed-out volume its key back",
	.details =
		"Takes any key of the volume, and starts its timeouts afresh. Its file may have been moved, deleted or hidden. Repeat --header, and the "
		"options of a plain or tcrypt volume, if it was opened with them.",
	.example = "bcryptsetup resume data",
	.options = CLI_OPTIONS(CLI_SOURCE_OPTIONS),
	.run = run_resume,
};
