// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mount/mount.h"

#include "cli/mapping/open.h"
#include "cli/mapping/verbs.h"

static struct cli_option opt_options = {
	.name = "options",
	.kind = CLI_TEXT,
	.value_name = "LIST",
	.help = "more mount options, as for mount -o: noatime,exec",
};

static int run_mount(const struct cli_call *call)
{
	struct bc_mapping mapping;
	char directory[PATH_MAX];
	int err = bc_mount_check(call->operands[1], directory);

	err = err ?: cli_open(call->operands[0], NULL, &mapping);
	if (err)
		return err;
	err = bc_mount(&mapping, directory, opt_options.text);
	return err ? bc_mapping_abandon(&mapping, err) : 0;
}

static int run_umount(const struct cli_call *call)
{
	struct bc_mapping mapping;
	int err = bc_mount_find_mapping(call->operands[0], &mapping);

	if (err)
		return err;
	return opt_force.given ? bc_mapping_close(&mapping, BC_CLOSE_FORCED) : bc_unmount(&mapping);
}

const struct cli_verb verb_mount = {
	.name = "mount",
	.operands = "DEV DIR",
	.summary = "open a volume and mount its file system",
	.details =
		"Mounts with nosuid and nodev unless --options says otherwise. Root can mount any "
		"file system; an ordinary user can mount ext2, ext3 and ext4, through fuse2fs. The "
		"volume's name is bcrypt-<uuid>. If the mount fails, the volume is closed again.",
	.example = "bcryptsetup mount vault.img ~/vault\n"
		   "bcryptsetup mount --options noatime /dev/sdb1 /mnt",
	.options = CLI_OPTIONS(CLI_OPEN_OPTIONS, &opt_options),
	.run = run_mount,
};

const struct cli_verb verb_umount = {
	.name = "umount",
	.operands = "DIR",
	.summary = "unmount a volume and close it",
	.details =
		"Returns when the data is on the medium, so a stick may then be pulled out. DIR may "
		"also be the volume's name or device. --force is as for `close`.",
	.example = "bcryptsetup umount ~/vault",
	.options = CLI_OPTIONS(&opt_force),
	.run = run_umount,
};
