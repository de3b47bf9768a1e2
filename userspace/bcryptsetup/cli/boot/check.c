// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/boot/line.h"
#include "cli/boot/verbs.h"
#include "cli/output.h"
#include "cli/report.h"
#include "base/error.h"

static void report_entry(json_object *row, const struct bc_tab_entry *entry)
{
	struct bc_tab_place key, header;
	json_object *options, *list;

	bc_tab_place_parse(&key, entry->key_file);
	bc_tab_place_parse(&header, entry->options[BC_TAB_HEADER]);
	cli_report_number(row, "line", entry->line);
	cli_report_text(row, "name", entry->name);
	cli_report_text(row, "device", entry->device);
	cli_report_text(row, "key_file", entry->key_file ? key.file : NULL);
	cli_report_text(row, "key_device", key.device);
	cli_report_text(row, "header_device", header.device);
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
			cli_report_text(options, option->name,
					id == BC_TAB_HEADER ? header.file : entry->options[id]);
	}
	if (!entry->tcrypt_key_file_count)
		return;
	list = cli_report_array(options, bc_tab_options[BC_TAB_TCRYPT_KEYFILE].name);
	for (size_t i = 0; i < entry->tcrypt_key_file_count; i++)
		cli_report_text(list, NULL, entry->tcrypt_key_files[i]);
}

static bool is_flawed(const struct bc_tab *tab, const struct bc_tab_entry *entry)
{
	for (size_t i = 0; i < tab->note_count; i++)
		if (tab->notes[i].line == entry->line && tab->notes[i].verdict == BC_TAB_FLAWED)
			return true;
	return false;
}

static bool print_notes(const struct bc_tab *tab)
{
	bool good = true;

	for (size_t i = 0; i < tab->note_count; i++) {
		if (tab->notes[i].verdict == BC_TAB_WARNING) {
			bc_warn("%s", tab->notes[i].text);
		} else {
			cli_note("%s", tab->notes[i].text);
			good = false;
		}
	}
	return good;
}

/* 1 unless every line is good. */
static int check(const struct bc_tab *tab)
{
	json_object *report = opt_json.given ? json_object_new_array() : NULL;
	bool good = print_notes(tab);

	for (size_t i = 0; i < tab->count; i++) {
		const struct bc_tab_entry *entry = &tab->entries[i];

		if (is_flawed(tab, entry))
			continue;
		if (cli_line_check(entry)) {
			cli_note("%s:%u: %s", tab->path, entry->line, bc_error_message());
			good = false;
		} else if (opt_json.given) {
			report_entry(cli_report_object(report, NULL), entry);
		} else {
			bc_tab_print(stdout, entry);
		}
	}
	return (opt_json.given ? cli_report_print(report) : 0) ?: !good;
}

static int run_check_tab(const struct cli_call *call)
{
	struct bc_tab tab;
	int result = bc_tab_load(&tab, call->operands[0]) ?: check(&tab);

	bc_tab_free(&tab);
	return result;
}

const struct cli_verb verb_check_tab = {
	.name = "check-tab",
	.operands = "[FILE]",
	.summary = "show how /etc/bcrypttab is understood",
	.details =
		"Prints each good line in a standard form, and reports the others with their "
		"numbers. The exit code is 1 if a line is bad, or cannot open as it says. No device is looked at.",
	.example = "bcryptsetup check-tab\nbcryptsetup check-tab --json bcrypttab.new",
	.options = CLI_OPTIONS(&opt_json),
	.run = run_check_tab,
};
