// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/boot/verbs.h"
#include "base/error.h"
#include "lib/mapping/mapping.h"
#include "lib/swap/swap.h"

static int run_detach(const struct cli_call *call)
{
	struct bc_mapping mapping;
	int err = bc_mapping_find(call->operands[0], &mapping);

	if (err == -ENODEV)
		return bc_mapping_is_foreign(call->operands[0]) ? -EBUSY : 0;
	if (err)
		return err;
	err = bc_swap_stop(&mapping);
	if (err)
		return err;
	return bc_mapping_close(&mapping, mapping.state == BC_MAPPING_DISCONNECTED ?
						  BC_CLOSE_FORCED :
						  BC_CLOSE_IF_UNUSED);
}

const struct cli_verb verb_detach = {
	.name = "detach",
	.operands = "NAME",
	.summary = "close a volume if it is open",
	.details =
		"This is what the shutdown runs. Unlike `close`, it succeeds if the volume is "
		"not open, and needs no --force for one whose device was pulled out. It fails if another tool has a volume open under that name.",
	.example = "bcryptsetup detach data",
	.run = run_detach,
};
