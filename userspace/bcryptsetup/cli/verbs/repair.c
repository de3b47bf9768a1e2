// SPDX-License-Identifier: GPL-2.0-or-later
/* `check` and `repair`. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "cli/library.h"

static struct cli_option opt_scan = {
	.name = "scan",
	.help = "search the whole device for copies of the header",
};

static int run_check(struct cli_call *call)
{
	int err = cli_take_volume(call, call->operands[0]);

	if (err)
		return err;
	return cli_check_and_print(call, bcs_check(call->volume, call->key, &call->json));
}

const struct cli_verb verb_check = {
	.name = "check",
	.operands = "DEV",
	.summary = "report each copy of the header as good, stale or damaged",
	.details = "The header is kept four times, in bands of 1 MiB. Exits 0 only if all four are "
		   "good, and 4 otherwise. It needs no key, but given a key file it also finds a "
		   "header that was changed on purpose.",
	.example = "bcryptsetup check /dev/sdb1",
	.options = CLI_OPTIONS(&opt_header, CLI_UNLOCK_OPTIONS),
	.run = run_check,
};

/* @name as one word for a shell, in @out if it needs quotes. */
static const char *shell_word(const char *name, char *out, size_t size)
{
	size_t used = 0;

	if (!name[strcspn(name, " \t\n!\"#$&'()*;<>?[\\]`{|}~")])
		return name;
	out[used++] = '\'';
	for (; *name && used + sizeof("'\\'''") <= size; name++)
		used += sprintf(out + used, *name == '\'' ? "'\\%c'" : "%c", *name);
	sprintf(out + used, "'");
	return out;
}

/* Add to each volume that a scan has @found the command that rescues it. */
static void add_next_steps(json_object *found, const char *name)
{
	char quoted[PATH_MAX], command[2 * PATH_MAX];

	name = shell_word(name, quoted, sizeof(quoted));
	for (size_t i = 0; i < json_object_array_length(found); i++) {
		json_object *row = json_object_array_get_idx(found, i);

		if (strcmp(cli_report_field(row, "start_bytes"), "0") != 0)
			snprintf(command, sizeof(command),
				 "bcryptsetup export --partition %s %s rescued.img",
				 cli_report_field(row, "partition"), name);
		else
			snprintf(command, sizeof(command), "bcryptsetup repair --scan --uuid %s %s",
				 cli_report_field(row, "uuid"), name);
		bc_report_text(row, "next", command);
	}
}

static int print_findings(json_object *found)
{
	int err = 0;

	for (size_t i = 0; !err && i < json_object_array_length(found); i++) {
		fputs(i ? "\n" : "", stdout);
		err = cli_report_print(json_object_get(json_object_array_get_idx(found, i)));
	}
	bc_note("nothing was written; put the rescued copy on another disk, or use the same range "
		"with `open --readonly --partition`");
	return err;
}

static int print_outcome(json_object *report, const char *name)
{
	json_object *found = json_object_object_get(report, "found");
	int repaired = json_object_get_int(json_object_object_get(report, "repaired")), err = 0;

	if (found)
		add_next_steps(found, name);
	if (opt_json.given || !report)
		return cli_report_print(report);
	if (found)
		err = print_findings(found);
	else if (repaired)
		printf("%d band%s repaired; all 4 are good\n", repaired, repaired == 1 ? "" : "s");
	else
		puts("all 4 bands are good");
	json_object_put(report);
	return err;
}

static int run_repair(struct cli_call *call)
{
	int err;

	if (opt_uuid.given && !opt_scan.given)
		return bc_fail(-EINVAL,
			       "--uuid chooses among what --scan finds, so it needs --scan");
	err = cli_take_volume(call, call->operands[0]);
	if (!err)
		err = cli_check(opt_scan.given ? bcs_scan(call->volume, call->key, opt_uuid.text,
							  cli_flags(), &call->json) :
						 bcs_repair(call->volume, call->key, cli_flags(),
							    &call->json));
	return err ?: print_outcome(json_tokener_parse(call->json), call->operands[0]);
}

const struct cli_verb verb_repair = {
	.name = "repair",
	.operands = "DEV",
	.summary = "restore all four copies of the header from what is left",
	.details = "Each copy lies in a band of 1 MiB, and any one key restores them all. --scan "
		   "finds the bands of a device that has grown since, or of a partition whose "
		   "table is lost; for a partition it only prints where it is and what to do next.",
	.example = "bcryptsetup repair /dev/sdb1\n"
		   "bcryptsetup repair --scan /dev/sdb",
	.options = CLI_OPTIONS(&opt_scan, &opt_uuid, &opt_header, &opt_force, CLI_UNLOCK_OPTIONS),
	.run = run_repair,
};
