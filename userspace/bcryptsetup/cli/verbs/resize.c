// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/library.h"

static int run_resize(struct cli_call *call)
{
	uint64_t size = opt_size.number;

	/* It is the size that is wanted, not that of a volume with no header. */
	cli_option_forget(&opt_size);
	return cli_take_volume(call, call->operands[0]) ?:
		       cli_check((opt_size.relative ? bcs_grow : bcs_resize)(
			       call->volume, call->key, size, cli_flags()));
}

const struct cli_verb verb_resize = {
	.name = "resize",
	.operands = "DEV|NAME",
	.summary = "grow or shrink a volume, open or closed",
	.details = "By default it takes all the room that its device or file has. With --size it "
		   "sets the cleartext's size, or with +SIZE adds to it, and extends or cuts a "
		   "file to match. Grow the file system after growing the volume, and shrink it "
		   "before shrinking the volume. Of an open LUKS or plain volume, only the mapping "
		   "changes: enlarge its device or file first.",
	.example = "bcryptsetup resize /dev/sdb1\n"
		   "bcryptsetup resize vault.img --size +1.5G",
	.grows = true,
	.options = CLI_OPTIONS(&opt_sparse, &opt_header, &opt_force, CLI_UNLOCK_OPTIONS,
			       CLI_FOREIGN_OPTIONS, &opt_disable_keyring),
	.run = run_resize,
};
