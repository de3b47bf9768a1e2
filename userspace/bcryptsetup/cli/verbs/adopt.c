// SPDX-License-Identifier: GPL-2.0-or-later
/* `adopt` and `to-luks`: a second header, in another format, for the same data. */
#include "cli/library.h"

static struct cli_option opt_luks_header = {
	.name = "luks-header",
	.kind = CLI_PATH,
	.value_name = "FILE",
	.help = "the detached LUKS header",
};

static int take(struct cli_call *call, const char *new_file, const char *option)
{
	if (!new_file)
		return bc_fail(-EINVAL, "name the new header file with --%s", option);
	return cli_take_volume(call, call->operands[0]) ?: cli_take_new_key(call);
}

static int run_adopt(struct cli_call *call)
{
	const struct bcs_enrol_params enrol = cli_enrol_params(NULL);
	const char *path = opt_header.text;

	/* The volume's present header is the other one. */
	opt_header.text = opt_luks_header.text;
	return take(call, path, opt_header.name) ?:
		       cli_check(bcs_adopt(call->volume, call->key, path, opt_uuid.text,
					   opt_label.text, call->new_key, &enrol));
}

static const char *const adopt_terms[][2] = { { "header", "--luks-header" }, { NULL, NULL } };

const struct cli_verb verb_adopt = {
	.name = "adopt",
	.operands = "DEV",
	.summary = "give another system's volume a detached header of ours",
	.details = "Unlocks DEV as `open` would, asks for a new passphrase, and writes the new "
		   "header to the file that --header names. With that file, all our verbs and "
		   "kinds of key work on the volume. DEV is not written, and its own header or "
		   "passphrase still unlocks the data.",
	.example = "bcryptsetup adopt /dev/sdb1 --header sdb1.header\n"
		   "bcryptsetup adopt --type tcrypt vault.hc --header vault.header",
	.options = CLI_OPTIONS(&opt_header, &opt_luks_header, &opt_label, &opt_uuid,
			       CLI_SECRET_OPTIONS, &opt_key_slot, &opt_key_command, &opt_token_only,
			       &opt_token_type, CLI_FOREIGN_OPTIONS, CLI_NEW_KEY_OPTIONS),
	.terms = adopt_terms,
	.run = run_adopt,
};

static int run_to_luks(struct cli_call *call)
{
	const struct bcs_enrol_params enrol = cli_enrol_params(NULL);
	int err = take(call, opt_luks_header.text, opt_luks_header.name);

	if (err)
		return err;
	return cli_check(bcs_to_luks(call->volume, call->key, opt_luks_header.text, call->new_key,
				     &enrol, cli_flags()));
}

const struct cli_verb verb_to_luks = {
	.name = "to-luks",
	.operands = "DEV",
	.summary = "write a detached LUKS2 header for a volume of ours",
	.details = "Unlocks DEV, asks for a new passphrase, and writes the new header to the file "
		   "that --luks-header names, which `cryptsetup open --header` takes. Its key is "
		   "derived with Argon2id unless --pbkdf or a bare --pbkdf-force-iterations is "
		   "given. DEV is not written. The file unlocks the data whatever is later done to "
		   "our keys, even `erase`. It has room for one key slot only, so that cryptsetup "
		   "cannot re-encrypt through it.",
	.example = "bcryptsetup to-luks /dev/sdb1 --luks-header sdb1.luks",
	.options = CLI_OPTIONS(&opt_luks_header, &opt_header, &opt_force, CLI_UNLOCK_OPTIONS,
			       &opt_new_keyfile, &opt_new_keyfile_offset, &opt_new_keyfile_size,
			       &opt_pbkdf, &opt_iter_time, &opt_pbkdf_iterations, &opt_pbkdf_memory,
			       &opt_pbkdf_parallel),
	.run = run_to_luks,
};
