// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "base/text.h"
#include "cli/library.h"

static struct cli_option opt_fs = {
	.name = "fs",
	.kind = CLI_TEXT,
	.value_name = "TYPE",
	.choices = "ext4|exfat|vfat",
	.help = "make a file system in the volume too",
};

static struct cli_option opt_wipe = {
	.name = "wipe",
	.help = "overwrite all of the data's space with random bytes first",
};

static struct cli_option opt_integrity = {
	.name = "integrity",
	.letter = 'I',
	.kind = CLI_TEXT,
	.value_name = "ALGORITHM",
	.choices = "hmac-sha256",
	.help = "make a changed sector read as an error",
};

static int tell(const struct cli_call *call)
{
	json_object *made = json_tokener_parse(call->json);
	const char *name = call->operands[0];

	if (!made)
		return bc_fail_memory();
	bc_note("made a volume on %s: %s of %s, with the UUID %s; its key is in slot %s", name,
		bc_size_text(json_object_get_uint64(json_object_object_get(made, "size_bytes")))
			.text,
		cli_report_field(made, "cipher"), cli_report_field(made, "uuid"),
		cli_report_field(made, "slot"));
	bc_note("nobody can open it without that key; for a spare, run `bcryptsetup add-key "
		"--recovery` on it");
	if (!strcmp(call->verb, "luksFormat"))
		bc_note("%s is now a dm-bcrypt volume, not LUKS; to-luks lets cryptsetup open it",
			name);
	json_object_put(made);
	return 0;
}

static int run_format(struct cli_call *call)
{
	const struct bcs_enrol_params enrol = cli_enrol_params(&opt_key_slot);
	struct bcs_format_params params = cli_format_params();
	int err = cli_option_set_if_any(&opt_key_file, call->operands[1]);

	params.integrity = opt_integrity.text;
	params.file_system = opt_fs.text;
	params.volume_key_file = opt_volume_key_file.text;
	cli_option_forget(&opt_volume_key_file);
	if (opt_key_file.given || opt_key_command.given)
		cli_options_warn(CLI_OPTIONS(&opt_verify_passphrase), "on a key that is not typed");
	if (!err)
		err = cli_take_volume(call, call->operands[0]);
	if (!err)
		err = cli_check(bcs_format(call->volume, &params, call->key, &enrol,
					   cli_flags() | (opt_wipe.given ? BCS_WIPE : 0),
					   &call->json));
	if (err)
		return err;
	return opt_json.given ? cli_report_change(json_tokener_parse(call->json)) : tell(call);
}

const struct cli_verb verb_format = {
	.name = "format",
	.alias = "luksFormat",
	.operands = "DEV [KEYFILE]",
	.summary = "make a new, empty volume",
	.details = "With --size, a missing file is created and filled with random bytes. A device "
		   "is filled only with --wipe. The header is kept four times, in bands of 1 MiB: "
		   "two at each end, unless --header puts them in a file of their own.",
	.example = "bcryptsetup format /dev/sdb1\n"
		   "bcryptsetup format vault.img --size 2G --label vault",
	.options = CLI_OPTIONS(&opt_size, &opt_fs, &opt_sparse, &opt_wipe, &opt_header, &opt_offset,
			       &opt_label, &opt_uuid, &opt_cipher, &opt_key_size, &opt_sector_size,
			       &opt_integrity, &opt_allow_discards, &opt_volume_key_file, &opt_type,
			       &opt_force, CLI_SECRET_OPTIONS, &opt_key_slot, &opt_factor_file,
			       &opt_key_command, CLI_KDF_OPTIONS),
	.terms = cli_first_key_terms,
	.run = run_format,
};
