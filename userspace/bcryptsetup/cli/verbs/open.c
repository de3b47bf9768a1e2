// SPDX-License-Identifier: GPL-2.0-or-later
/* `open`, `mount` and `swap`. */
#include <stdio.h>

#include "base/text.h"
#include "cli/library.h"

static struct cli_option opt_test_passphrase = {
	.name = "test-passphrase",
	.help = "only check the secret; map nothing",
};

static int test_passphrase(struct cli_call *call)
{
	static const char when[] = "with --test-passphrase";
	json_object *report;
	int slot, err = cli_options_refuse(CLI_OPTIONS(&opt_persistent), when);

	if (err)
		return err;
	cli_options_warn(CLI_OPTIONS(&opt_backend, &opt_allow_discards, CLI_TIMEOUT_OPTIONS,
				     &opt_lock_on_sleep, CLI_PERF_OPTIONS),
			 when);
	err = cli_check(bcs_test_key(call->volume, call->key, cli_flags() & BCS_FORCE, &slot));
	if (!err && !opt_json.given && slot >= 0)
		bc_note("key slot %d opens it", slot);
	if (err || !opt_json.given)
		return err;
	report = json_object_new_object();
	if (slot < 0)
		bc_report_text(report, "slot", NULL);
	else
		bc_report_number(report, "slot", slot);
	return cli_report_print(report);
}

/* Say where it is, unless the caller can know. Whoever is not told could not close it. */
static int tell_or_close(struct cli_call *call, bool tell_path)
{
	struct bc_failure failure;
	int err = 0;

	if (opt_json.given)
		err = cli_check_and_print(call, bcs_mapping_describe(call->mapping, &call->json));
	else if (tell_path)
		puts(bcs_mapping_path(call->mapping));
	if (!err && fflush(stdout))
		err = bc_fail(-EIO, "cannot write to standard output, so %s is closed again",
			      call->operands[0]);
	failure = bc_failure_save(err);
	if (err && bcs_unmount(call->mapping, 0) && bcs_close(call->mapping, BCS_FORCE))
		bc_warn("%s", bcs_message(cli_context));
	return bc_failure_restore(&failure);
}

static int run_open(struct cli_call *call)
{
	const char *name = call->operands[1];
	struct bcs_open_params params;
	int err = cli_take_volume(call, call->operands[0]);

	if (!err && opt_test_passphrase.given)
		return test_passphrase(call);
	if (!err)
		err = cli_open_params(&params, name);
	if (!err)
		err = cli_check(bcs_open(call->volume, call->key, &params, cli_open_flags(),
					 &call->mapping));
	if (err)
		return err;
	return tell_or_close(
		call, !name || !bc_text_after(bcs_mapping_path(call->mapping), "/dev/mapper/"));
}

const struct cli_verb verb_open = {
	.name = "open",
	.alias = "luksOpen",
	.operands = "DEV [NAME]",
	.summary = "unlock a volume and map its cleartext",
	.details = "The cleartext appears at /dev/mapper/NAME, or for an ordinary user as a file "
		   "whose path is printed. With no NAME, the name is bcrypt-<uuid>, with -2 and so "
		   "on for copies, and the path is printed. The first back end that works is used: "
		   "bcrypt (our module), crypt (stock dm-crypt, or our module under its name), "
		   "then fuse. A write-protected device opens read-only. LUKS2's tokens are tried "
		   "before a passphrase is asked for, unless a secret is supplied. cryptsetup's "
		   "plainOpen, tcryptOpen and `create NAME DEV` work too.",
	.example = "bcryptsetup open /dev/sdb1 data\n"
		   "bcryptsetup open --readonly --key-file disk.key vault.img",
	.options = CLI_OPTIONS(CLI_OPEN_OPTIONS, &opt_test_passphrase),
	.run = run_open,
};

static struct cli_option opt_options = {
	.name = "options",
	.kind = CLI_TEXT,
	.value_name = "LIST",
	.help = "more mount options, as for mount -o: noatime,exec",
};

static int run_mount(struct cli_call *call)
{
	struct bcs_open_params params;
	int err = cli_take_volume(call, call->operands[0]) ?: cli_open_params(&params, NULL);

	if (!err)
		err = cli_check(bcs_mount(call->volume, call->key, &params, call->operands[1],
					  opt_options.text, cli_open_flags(), &call->mapping));
	return err ?: tell_or_close(call, false);
}

const struct cli_verb verb_mount = {
	.name = "mount",
	.operands = "DEV DIR",
	.summary = "open a volume and mount its file system",
	.details =
		"Mounts with nosuid and nodev unless --options says otherwise. Root can mount any "
		"file system; an ordinary user can mount ext2, ext3 and ext4 through fuse2fs, "
		"exFAT through exfat-fuse 1.4 or later, and FAT or exFAT read-only through "
		"grub-mount. The "
		"volume's name is bcrypt-<uuid>. If the mount fails, the volume is closed again.",
	.example = "bcryptsetup mount vault.img ~/vault\n"
		   "bcryptsetup mount --options noatime /dev/sdb1 /mnt",
	.options = CLI_OPTIONS(CLI_OPEN_OPTIONS, &opt_options),
	.run = run_mount,
};

static int run_swap(struct cli_call *call)
{
	const struct bcs_format_params format = cli_format_params();
	struct bcs_open_params params;
	int err = cli_take_volume(call, call->operands[0]) ?:
			  cli_open_params(&params, call->operands[1]);

	if (err)
		return err;
	return cli_check(bcs_swap(call->volume, &format, &params, cli_flags()));
}

const struct cli_verb verb_swap = {
	.name = "swap",
	.operands = "DEV NAME",
	.summary = "swap to a device under a fresh random key",
	.details = "The key is stored nowhere, so hibernation cannot use this swap. The device "
		   "keeps a header with a UUID and a label, by which it is found again. The first "
		   "use takes an old swap area or a blank device; anything else needs --force, and "
		   "a volume with keys is refused. `close` undoes it.",
	.example = "bcryptsetup swap /dev/sda3 swap",
	.options = CLI_OPTIONS(&opt_cipher, &opt_key_size, &opt_sector_size, &opt_label, &opt_uuid,
			       &opt_allow_discards, &opt_backend, &opt_force),
	.run = run_swap,
};
