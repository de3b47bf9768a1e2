// SPDX-License-Identifier: GPL-2.0-or-later
/* `export` and `import`. */
#include <string.h>

#include "cli/library.h"

static int run_export(struct cli_call *call)
{
	int err = cli_take_volume(call, call->operands[0]);

	if (err)
		return err;
	if (!strcmp(call->operands[1], "-") || cli_is_stdout(call->operands[1]))
		cli_report_omit();
	cli_ignore_write_signals();
	return cli_check(bcs_export(call->volume, call->key, call->operands[1], cli_flags()));
}

const struct cli_verb verb_export = {
	.name = "export",
	.operands = "DEV FILE",
	.summary = "decrypt a volume to a file or a pipe",
	.details = "Needs neither root nor the kernel's help, and never writes to the volume, "
		   "which must be closed. FILE is created with mode 0600; - is standard output. A "
		   "file or block device that exists is overwritten only with --force.",
	.example = "bcryptsetup export vault.img clear.img\n"
		   "bcryptsetup export --key-file disk.key /dev/sdb1 - | zstd >clear.img.zst",
	.options = CLI_OPTIONS(CLI_SOURCE_OPTIONS),
	.run = run_export,
};

static int run_import(struct cli_call *call)
{
	int err = cli_take_volume(call, call->operands[1]);

	if (err)
		return err;
	cli_ignore_write_signals();
	return cli_check(bcs_import(call->volume, call->key, call->operands[0], cli_flags()));
}

const struct cli_verb verb_import = {
	.name = "import",
	.operands = "FILE DEV",
	.summary = "encrypt a file or a pipe into an existing volume",
	.details = "Overwrites the cleartext from its start, and leaves all that lies past the "
		   "input's end. The volume must be closed. With - for standard input, the "
		   "passphrase is asked for at the terminal, or comes from --key-file.",
	.example = "bcryptsetup import clear.img vault.img\n"
		   "zstd -dc clear.img.zst | bcryptsetup import -q --key-file disk.key - /dev/sdb1",
	.options = CLI_OPTIONS(CLI_SOURCE_OPTIONS),
	.run = run_import,
};
