// SPDX-License-Identifier: GPL-2.0-or-later
/* `uuid` and `config`: the names by which a volume is found. */
#include <stdio.h>
#include <string.h>

#include "cli/report.h"
#include "cli/volume/unlock.h"
#include "cli/volume/verbs.h"
#include "base/error.h"
#include "lib/volume/change.h"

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

static int rename_volume(struct bc_volume **volume, const char *name)
{
	const char *text =
		opt_uuid.text && strcmp(opt_uuid.text, "random") != 0 ? opt_uuid.text : NULL;
	uint8_t uuid[BC_ID_SIZE];
	int err = bc_uuid_parse(uuid, text) ?: bc_label_check(opt_label.text ?: "");

	if (!err)
		err = cli_volume_load(volume, name, BC_DEVICE_WRITE);
	if (!err && bc_volume_is_swap(*volume))
		cli_options_warn(CLI_OPTIONS(CLI_UNLOCK_OPTIONS), "on swap, which has no keys");
	else if (!err)
		err = cli_volume_unlock(*volume);
	return err ?: bc_volume_rename(*volume, opt_uuid.given ? uuid : NULL, opt_label.text);
}

static int print_uuid(const struct bc_header *header)
{
	char text[BC_UUID_TEXT_SIZE];
	json_object *report;

	bc_uuid_text(text, header->uuid);
	if (!opt_json.given) {
		puts(text);
		return 0;
	}
	report = json_object_new_object();
	cli_report_text(report, "uuid", text);
	cli_report_text(report, "label", header->label);
	return cli_report_print(report);
}

static int run_uuid(const struct cli_call *call)
{
	struct bc_volume *volume = NULL;
	int err = cli_option_from_operand(&opt_uuid, opt_set.text);

	if (!is_renaming())
		cli_options_warn(CLI_OPTIONS(CLI_UNLOCK_OPTIONS, &opt_force), "without --set");
	if (!err)
		err = is_renaming() ? rename_volume(&volume, call->operands[0]) :
				      cli_volume_load(&volume, call->operands[0], BC_DEVICE_READ);
	return cli_volume_close(volume, err ?: print_uuid(&volume->header));
}

const struct cli_verb verb_uuid = {
	.name = "uuid",
	.alias = "luksUUID",
	.operands = "DEV",
	.summary = "show or change a volume's UUID",
	.details = "A change takes any one key, and leaves the others working.",
	.example = "bcryptsetup uuid /dev/sdb1\n"
		   "bcryptsetup uuid /dev/sdb1 --set random",
	.options = CLI_OPTIONS(&opt_set, &opt_uuid, &opt_label, &opt_json, &opt_header, &opt_force,
			       CLI_UNLOCK_OPTIONS),
	.run = run_uuid,
};

static int run_config(const struct cli_call *call)
{
	struct bc_volume *volume = NULL;
	int err = is_renaming() ? rename_volume(&volume, call->operands[0]) :
				  bc_fail(-EINVAL, "config needs --label or --uuid");

	return cli_volume_close(volume, err);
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
