// SPDX-License-Identifier: GPL-2.0-or-later
/* `uuid` and `config`: the names by which a volume is found. */
#include <stdio.h>

#include "cli/library.h"

static struct cli_option opt_set = {
	.name = "set",
	.kind = CLI_TEXT,
	.value_name = "UUID",
	.help = "change the UUID to this one, or to a fresh one with \"random\"",
};

static bool is_renaming(void)
{
	return opt_uuid.given || opt_label.given;
}

static int rename_or_read(struct cli_call *call)
{
	int err = cli_take_volume(call, call->operands[0]);

	if (err)
		return err;
	return cli_check(is_renaming() ? bcs_rename(call->volume, call->key, opt_uuid.text,
						    opt_label.text, cli_flags(), &call->json) :
					 bcs_identify(call->volume, cli_flags(), &call->json));
}

static int run_uuid(struct cli_call *call)
{
	json_object *names;
	int err = cli_option_set_if_any(&opt_uuid, opt_set.text);

	if (!is_renaming())
		cli_options_warn(CLI_OPTIONS(CLI_UNLOCK_OPTIONS, &opt_force), "without --set");
	err = err ?: rename_or_read(call);
	if (err || opt_json.given)
		return err ?: cli_check_and_print(call, BCS_OK);
	names = json_tokener_parse(call->json);
	if (!names)
		return bc_fail_memory();
	puts(cli_report_field(names, "uuid"));
	json_object_put(names);
	return 0;
}

const struct cli_verb verb_uuid = {
	.name = "uuid",
	.alias = "luksUUID",
	.operands = "DEV",
	.summary = "show or change a volume's UUID",
	.details = "A change takes any one key, and leaves the others working.",
	.example = "bcryptsetup uuid /dev/sdb1\n"
		   "bcryptsetup uuid /dev/sdb1 --set random",
	.options = CLI_OPTIONS(&opt_set, &opt_uuid, &opt_label, &opt_header, &opt_force,
			       CLI_UNLOCK_OPTIONS),
	.run = run_uuid,
};

static int run_config(struct cli_call *call)
{
	int err = is_renaming() ? rename_or_read(call) :
				  bc_fail(-EINVAL, "config needs --label or --uuid");

	return err || !opt_json.given ? err : cli_report_change(json_tokener_parse(call->json));
}

const struct cli_verb verb_config = {
	.name = "config",
	.operands = "DEV",
	.summary = "change a volume's label",
	.details = "It takes any one key. An empty label removes the label.",
	.example = "bcryptsetup config /dev/sdb1 --label photos",
	.options = CLI_OPTIONS(&opt_label, &opt_uuid, &opt_header, &opt_force, CLI_UNLOCK_OPTIONS),
	.run = run_config,
};
