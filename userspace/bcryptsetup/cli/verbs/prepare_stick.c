// SPDX-License-Identifier: GPL-2.0-or-later
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "cli/library.h"
#include "cli/progress.h"

#define PAGE "open-volume.html"
#define DEFAULT_NAME "vault.img"
#define STATIC_COMMAND "bcryptsetup-static"

static struct cli_option opt_name = {
	.name = "name",
	.kind = CLI_TEXT,
	.value_name = "NAME",
	.help = "the name of the volume's file (default " DEFAULT_NAME ")",
};

/* Beside the command, as on a stick; in its own tree, built or installed; or where it belongs. */
static int find_page(char page[PATH_MAX])
{
	static const char *const places[] = { "", "/../share/bcryptsetup" };
	char self[PATH_MAX];
	const char *folder = realpath("/proc/self/exe", self) ? dirname(self) : NULL;

	for (size_t i = 0; folder && i < ARRAY_SIZE(places); i++)
		if (bc_text_format(page, PATH_MAX, "%s%s/" PAGE, folder, places[i]) &&
		    !access(page, F_OK))
			return 0;
	if (bc_text_copy(page, PATH_MAX, PAGE_DIR "/" PAGE) && !access(page, F_OK))
		return 0;
	return bc_fail(-ENOENT,
		       "the page " PAGE " is neither in " PAGE_DIR " nor beside this command; "
		       "install it, or in a source tree run scripts/page");
}

static bool find_static_command(char command[PATH_MAX])
{
#ifdef BC_PORTABLE
	return bc_text_copy(command, PATH_MAX, "/proc/self/exe");
#else
	return bc_process_find(STATIC_COMMAND, command, PATH_MAX);
#endif
}

static int name_file(char file[PATH_MAX], const char *folder)
{
	const char *name = opt_name.text ?: DEFAULT_NAME;
	const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";

	if (!*name || strchr(name, '/'))
		return bc_fail(-EINVAL,
			       "--name takes a file's name with no folder, such as work.img");
	if (!bc_text_format(file, PATH_MAX, "%s%s%s", folder, slash, name))
		return bc_fail(-EINVAL, "the path of the volume is too long");
	return 0;
}

static void tell(const char *file, const struct bcs_stick_params *params)
{
	bc_note("made %s, a volume of %s with exFAT inside; " PAGE
		" beside it opens it in a browser",
		file, bc_size_text(params->size).text);
	if (!params->command)
		bc_note("no static command was copied, since there is no " STATIC_COMMAND
			" on the PATH; the page does not need it");
	bc_note("to put files in, run `bcryptsetup mount %s DIR`", bc_shell_word(file).text);
	bc_note("nobody can open it without its key; for a spare, run `bcryptsetup add-key "
		"--recovery` on it");
}

static int run_prepare_stick(struct cli_call *call)
{
	const struct bcs_enrol_params enrol = cli_enrol_params(NULL);
	char file[PATH_MAX], page[PATH_MAX], command[PATH_MAX];
	const struct bcs_stick_params params = {
		.struct_size = sizeof(params),
		.size = opt_size.number,
		.label = opt_label.text,
		.page = page,
		.command = find_static_command(command) ? command : NULL,
	};
	int err = name_file(file, call->operands[0]) ?: find_page(page);

	cli_option_forget(&opt_size);
	if (opt_key_file.given)
		cli_options_warn(CLI_OPTIONS(&opt_verify_passphrase), "on a key that is not typed");
	cli_progress_allow_stop();
	cli_ignore_write_signals();
	if (!err)
		err = cli_take_volume(call, file);
	if (!err)
		err = cli_check(bcs_prepare_stick(call->volume, &params, call->key, &enrol,
						  cli_flags(), &call->json));
	if (err)
		return err;
	if (opt_json.given)
		return cli_report_change(json_tokener_parse(call->json));
	tell(file, &params);
	return 0;
}

const struct cli_verb verb_prepare_stick = {
	.name = "prepare-stick",
	.operands = "DIR",
	.summary = "put a volume on a stick, with a page that opens it in any browser",
	.details =
		"DIR is where the stick is mounted, and --size is required. The volume is a "
		"new file with exFAT inside. Beside it go " PAGE ", a short note, and the "
		"static command: this one if it is static, or else " STATIC_COMMAND " if that is "
		"on the PATH. No file is overwritten, and a failure leaves nothing behind. "
		"--force accepts a folder that does not seem to be on a stick.",
	.example = "bcryptsetup prepare-stick /media/me/STICK --size 2G\n"
		   "bcryptsetup prepare-stick /media/me/STICK --size 500M --name work.img",
	.options = CLI_OPTIONS(&opt_size, &opt_name, &opt_label, &opt_force, &opt_key_file,
			       &opt_factor_file, &opt_tries, &opt_timeout, CLI_KDF_OPTIONS),
	.terms = cli_first_key_terms,
	.run = run_prepare_stick,
};
