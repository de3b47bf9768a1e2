// SPDX-License-Identifier: GPL-2.0-or-later
/* How bcrypttab is understood. */
#include <stdlib.h>

#include "lib/ops/boot/line.h"

static void report_entry(json_object *row, const struct bc_tab_entry *entry)
{
	struct bc_tab_place key, header;
	json_object *options, *list;

	bc_tab_place_parse(&key, entry->key_file);
	bc_tab_place_parse(&header, entry->options[BC_TAB_HEADER]);
	bc_report_number(row, "line", entry->line);
	bc_report_text(row, "name", entry->name);
	bc_report_text(row, "device", entry->device);
	bc_report_text(row, "key_file", entry->key_file ? key.file : NULL);
	bc_report_text(row, "key_device", key.device);
	bc_report_text(row, "header_device", header.device);
	options = bc_report_object(row, "options");
	for (int id = 0; id < BC_TAB_OPTION_COUNT; id++) {
		const struct bc_tab_option *option = &bc_tab_options[id];

		if (!entry->options[id])
			continue;
		if (option->value == BC_TAB_FLAG || option->value == BC_TAB_SWITCH)
			bc_report_bool(options, option->name, true);
		else if (option->value == BC_TAB_NUMBER || option->value == BC_TAB_DURATION)
			bc_report_number(options, option->name,
					 bc_tab_number(entry->options[id], 0));
		else
			bc_report_text(options, option->name,
				       id == BC_TAB_HEADER ? header.file : entry->options[id]);
	}
	if (!entry->tcrypt_key_file_count)
		return;
	list = bc_report_array(options, bc_tab_options[BC_TAB_TCRYPT_KEYFILE].name);
	for (size_t i = 0; i < entry->tcrypt_key_file_count; i++)
		bc_report_text(list, NULL, entry->tcrypt_key_files[i]);
}

static bool is_flawed(const struct bc_tab *tab, const struct bc_tab_entry *entry)
{
	for (size_t i = 0; i < tab->note_count; i++)
		if (tab->notes[i].line == entry->line && tab->notes[i].verdict == BC_TAB_FLAWED)
			return true;
	return false;
}

static bool log_notes(const struct bc_tab *tab)
{
	bool good = true;

	for (size_t i = 0; i < tab->note_count; i++) {
		if (tab->notes[i].verdict == BC_TAB_WARNING) {
			bc_warn("%s", tab->notes[i].text);
		} else {
			bc_note("%s", tab->notes[i].text);
			good = false;
		}
	}
	return good;
}

static int report_standard_form(json_object *row, const struct bc_tab_entry *entry)
{
	char *text = NULL;
	size_t size;
	FILE *memory = open_memstream(&text, &size);
	int err = memory ? 0 : bc_fail_memory();

	if (memory) {
		bc_tab_print(memory, entry);
		err = fclose(memory) ? bc_fail_memory() : 0;
	}
	if (!err) {
		text[size - 1] = '\0'; /* its newline */
		bc_report_text(row, "text", text);
	}
	free(text);
	return err;
}

static int check(const struct bc_tab *tab, char **json)
{
	json_object *rows = json_object_new_array();
	bool good = log_notes(tab);
	int err = 0;

	for (size_t i = 0; !err && i < tab->count; i++) {
		const struct bc_tab_entry *entry = &tab->entries[i];
		json_object *row;

		if (is_flawed(tab, entry))
			continue;
		if (bc_line_check(entry)) {
			bc_note("%s:%u: %s", tab->path, entry->line, bc_error_message());
			good = false;
			continue;
		}
		row = bc_report_object(rows, NULL);
		report_entry(row, entry);
		err = report_standard_form(row, entry);
	}
	return bc_report_give(rows, json, err) ?:
		       good		       ? 0 :
			      bc_fail(-EINVAL, "%s has lines that cannot be used", tab->path);
}

static int load_and_check(const char *path, char **json)
{
	struct bc_tab tab;
	int err = bc_tab_load(&tab, path) ?: check(&tab, json);

	bc_tab_free(&tab);
	return err;
}

enum bcs_status bcs_check_tab(struct bcs_context *context, const char *tab, char **json)
{
	BC_GIVE(json, NULL);
	return BC_CALL(context, 0, 0, load_and_check(tab, json));
}
