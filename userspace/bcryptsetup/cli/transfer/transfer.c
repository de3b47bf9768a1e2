// SPDX-License-Identifier: GPL-2.0-or-later
/* export and import */
#include "lib/transfer/transfer.h"

#include <signal.h>
#include <unistd.h>

#include "cli/needed.h"
#include "cli/output.h"
#include "cli/prompt.h"
#include "cli/source.h"
#include "cli/transfer/verbs.h"
#include "base/error.h"
#include "base/text.h"
#include "lib/lookup/lookup.h"

/* A reader that leaves, or a limit on file sizes, becomes an error that says how far we got. */
static void ignore_write_signals(void)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

static bool is_overwritten(const char *file, const void *output)
{
	return bc_stream_would_write(output, file);
}

/* Not even --force overwrites what the volume cannot be opened without. */
static int check_not_needed(const char *path, const struct cli_source *source)
{
	const struct cli_option *option = cli_key_option_find(is_overwritten, path);
	char header[PATH_MAX];

	if (bc_stream_would_write_to(path, source->device->fd))
		return bc_fail(-EINVAL,
			       "the output is the volume %s itself; export to another file",
			       source->device->path);
	if (opt_header.given && !bc_lookup(opt_header.text, header) && is_overwritten(header, path))
		option = &opt_header;
	if (option)
		return bc_fail(-EINVAL, "the output is the file of --%s; export to another",
			       option->name);
	return 0;
}

static int run_export(const struct cli_call *call)
{
	const char *path = call->operands[1];
	struct bc_stream output = { .fd = -1 };
	struct bc_transfer transfer = { 0 };
	struct cli_source source = { 0 };
	int err = bc_stream_check_output(path, opt_force.given);

	if (!err)
		err = cli_source_unlock(&source, call->operands[0],
					bc_stream_check_output(path, false) ? CLI_SOURCE_READ_OVER :
									      CLI_SOURCE_READ);
	if (!err)
		err = check_not_needed(path, &source);
	if (!err)
		err = bc_transfer_init(&transfer, source.device, &source.layout);
	if (!err)
		err = bc_stream_open_output(&output, path, opt_force.given, source.layout.size);
	if (!err) {
		ignore_write_signals();
		err = bc_transfer_export(&transfer, &output);
		cli_progress_end();
	}
	bc_stream_close(&output);
	bc_transfer_release(&transfer);
	cli_source_release(&source);
	return err;
}

/* The input has its own descriptor, so nothing can then take its start for a passphrase. */
static int empty_stdin(void)
{
	int ends[2], err = 0;

	if (pipe(ends))
		return bc_fail_errno("cannot make a pipe");
	if (dup2(ends[0], STDIN_FILENO) < 0)
		err = bc_fail_errno("cannot replace standard input");
	close(ends[0]);
	close(ends[1]);
	return err;
}

static bool is_stdin(const char *file, const void *unused)
{
	(void)unused;
	return bc_stream_is_standard(file, STDIN_FILENO);
}

static int reserve_stdin(void)
{
	const struct cli_option *option = cli_key_option_find(is_stdin, NULL);

	if (option)
		return bc_fail(
			-EINVAL,
			"standard input cannot carry both the data and --%s; give one of them "
			"as a file",
			option->name);
	cli_reserve_stdin();
	return empty_stdin();
}

static int confirm_import(const struct bc_stream *input, const struct cli_source *source)
{
	if (input->stored)
		return cli_confirm(false, "This overwrites the first %s of the data in %s",
				   bc_size_text(input->size).text, source->device->path);
	return cli_confirm(false, "This overwrites the data in %s", source->device->path);
}

static int run_import(const struct cli_call *call)
{
	const char *path = call->operands[0];
	struct bc_transfer transfer = { 0 };
	struct cli_source source = { 0 };
	struct bc_stream input;
	int err = bc_stream_open_input(&input, path);

	if (!err && bc_stream_is_standard(path, STDIN_FILENO))
		err = reserve_stdin();
	if (!err)
		err = cli_source_unlock(&source, call->operands[1], CLI_SOURCE_WRITE);
	if (!err && bc_stream_reads(&input, source.device->fd))
		err = bc_fail(-EINVAL, "the input is the volume %s itself; import into another",
			      source.device->path);
	if (!err)
		err = bc_transfer_init(&transfer, source.device, &source.layout);
	if (!err)
		err = bc_transfer_check_input(&transfer, &input);
	if (!err)
		err = confirm_import(&input, &source);
	if (!err) {
		ignore_write_signals();
		err = bc_transfer_import(&transfer, &input);
		cli_progress_end();
	}
	bc_stream_close(&input);
	bc_transfer_release(&transfer);
	cli_source_release(&source);
	return err;
}

const struct cli_verb verb_export = {
	.name = "export",
	.operands = "DEV FILE",
	.summary = "decrypt a volume to a file or a pipe",
	.details =
		"Needs neither root nor the kernel's help, and never writes to the volume, which "
		"must be closed. FILE is created with mode 0600; - is standard output. A file or "
		"block device that exists is overwritten only with --force.",
	.example = "bcryptsetup export vault.img clear.img\n"
		   "bcryptsetup export --key-file disk.key /dev/sdb1 - | zstd >clear.img.zst",
	.options = CLI_OPTIONS(CLI_SOURCE_OPTIONS),
	.run = run_export,
};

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
