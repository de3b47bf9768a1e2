// SPDX-License-Identifier: GPL-2.0-or-later
/* `header-backup` and `header-restore`. */
#include "cli/library.h"

static int take(struct cli_call *call)
{
	if (!opt_backup_file.given)
		return bc_fail(-EINVAL, "%s needs --header-backup-file FILE", call->verb);
	return cli_take_volume(call, call->operands[0]);
}

static int run_header_backup(struct cli_call *call)
{
	int err = take(call);

	if (err)
		return err;
	return cli_check(bcs_backup(call->volume, call->key, opt_backup_file.text, cli_flags()));
}

const struct cli_verb verb_header_backup = {
	.name = "header-backup",
	.alias = "luksHeaderBackup",
	.operands = "DEV",
	.summary = "copy the header and its keys to a new file",
	.details = "It needs no key, unless the header's four copies differ. The backup opens the "
		   "data with --header and any key that it holds, even after that key is removed "
		   "or the volume is erased.",
	.example = "bcryptsetup header-backup /dev/sdb1 --header-backup-file sdb1.header",
	.options = CLI_OPTIONS(&opt_backup_file, &opt_header, &opt_partition, &opt_force,
			       CLI_UNLOCK_OPTIONS),
	.run = run_header_backup,
};

static int run_header_restore(struct cli_call *call)
{
	uint64_t size = cli_format_params().size;
	int err = take(call);

	if (err)
		return err;
	return cli_check(
		bcs_restore(call->volume, call->key, opt_backup_file.text, size, cli_flags()));
}

const struct cli_verb verb_header_restore = {
	.name = "header-restore",
	.alias = "luksHeaderRestore",
	.operands = "DEV",
	.summary = "put a backup's keys and header back",
	.details = "It takes a key of the backup. The volume keeps its present size, and its data "
		   "is not written. Restoring over another volume, or over headers with another "
		   "volume key or master key, needs --force.",
	.example = "bcryptsetup header-restore /dev/sdb1 --header-backup-file sdb1.header",
	.options = CLI_OPTIONS(&opt_backup_file, &opt_header, &opt_force, &opt_size,
			       CLI_UNLOCK_OPTIONS),
	.run = run_header_restore,
};
