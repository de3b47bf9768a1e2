// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/boot/verbs.h"
#include "cli/output.h"
#include "cli/report.h"
#include "lib/base/error.h"
#include "lib/boot/tab.h"

static void report_entry(json_object *row, const struct bc_tab_entry *entry)
{
	json_object *options;

	cli_report_number(row, "line", entry->line);
	cli_report_text(row, "name", entry->name);
	cli_report_text(row, "device", entry->device);
	cli_report_text(row, "key_file", entry->key_file);
	options = cli_report_object(row, "options");
	for (int id = 0; id < BC_TAB_OPTION_COUNT; id++) {
		const struct bc_tab_option *option = &bc_tab_options[id];

		if (!entry->options[id])
			continue;
		if (option->value == BC_TAB_FLAG)
			cli_report_bool(options, option->name, true);
		else if (option->value == BC_TAB_NUMBER || option->value == BC_TAB_DURATION)
			cli_report_number(options, option->name,
					  bc_tab_number(entry->options[id], 0));
		else
			cli_report_text(options, option->name, entry->options[id]);
	}
}

static int print_entries(const struct bc_tab *tab)
{
	json_object *report;

	if (!opt_json.given) {
		for (size_t i = 0; i < tab->count; i++)
			bc_tab_print(stdout, &tab->entries[i]);
		return 0;
	}
	report = json_object_new_array();
	for (size_t i = 0; i < tab->count; i++)
		report_entry(cli_report_object(report, NULL), &tab->entries[i]);
	return cli_report_print(report);
}

static int run_check_tab(const struct cli_call *call)
{
	struct bc_tab tab;
	int result = bc_tab_load(&tab, call->operands[0]) ?: print_entries(&tab);

	for (size_t i = 0; result >= 0 && i < tab.note_count; i++) {
		if (tab.notes[i].bad) {
			cli_note("%s", tab.notes[i].text);
			result = 1;
		} else {
			bc_warn("%s", tab.notes[i].text);
		}
	}
	bc_tab_free(&tab);
	return result;
}

const struct cli_verb verb_check_tab = {
	.name = "check-tab",
	.operands = "[FILE]",
	.summary = "show how /etc/bcrypttab is understood",
	.details = "Prints each good line in a standard form, and reports the others with their "
		   "numbers. The exit code is 1 if a line is bad. No device is looked at.",
	.example = "bcryptsetup check-tab\nbcryptsetup check-tab --json bcrypttab.new",
	.options = CLI_OPTIONS(&opt_json),
	.run = run_check_tab,
};
