// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/tab.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static int load(struct bc_tab *tab, FILE *file)
{
	char *text = malloc(BC_TAB_SIZE_MAX + 1);
	size_t size;
	int err;

	if (!text)
		return bc_fail_memory();
	size = fread(text, 1, BC_TAB_SIZE_MAX + 1, file);
	err = ferror(file) ? bc_fail_errno("cannot read %s", tab->path) :
			     bc_tab_parse(tab, tab->path, text, size);
	free(text);
	return err;
}

int bc_tab_load(struct bc_tab *tab, const char *path)
{
	FILE *file;
	int err;

	*tab = (struct bc_tab){ .path = path ?: secure_getenv("BCRYPTTAB") ?: "/etc/bcrypttab" };
	file = fopen(tab->path, "re");
	if (!file)
		return !path && errno == ENOENT ? 0 : bc_fail_errno("cannot read %s", tab->path);
	err = load(tab, file);
	fclose(file);
	return err;
}

void bc_tab_free(struct bc_tab *tab)
{
	for (size_t i = 0; i < tab->note_count; i++)
		free(tab->notes[i].text);
	free(tab->notes);
	free(tab->entries);
	free(tab->fields);
	*tab = (struct bc_tab){ 0 };
}

const struct bc_tab_entry *bc_tab_find(const struct bc_tab *tab, const char *name)
{
	for (size_t i = 0; i < tab->count; i++)
		if (!strcmp(tab->entries[i].name, name))
			return &tab->entries[i];
	return NULL;
}

size_t bc_tab_files(const struct bc_tab_entry *entry, const char *files[BC_TAB_FILES_MAX])
{
	size_t count = 0;

	if (entry->key_file)
		files[count++] = entry->key_file;
	for (size_t i = 0; i < entry->tcrypt_key_file_count; i++)
		files[count++] = entry->tcrypt_key_files[i];
	if (entry->options[BC_TAB_FACTOR_FILE])
		files[count++] = entry->options[BC_TAB_FACTOR_FILE];
	if (entry->options[BC_TAB_HEADER])
		files[count++] = entry->options[BC_TAB_HEADER];
	return count;
}

static void print_word(FILE *file, const char *before, const char *word)
{
	fputs(before, file);
	for (; *word; word++)
		fprintf(file, strchr(" ,\\\"'#", *word) ? "\\%03o" : "%c", *word);
}

void bc_tab_print(FILE *file, const struct bc_tab_entry *entry)
{
	const char *separator = " ";

	print_word(file, "", entry->name);
	print_word(file, " ", entry->device);
	print_word(file, " ",
		   entry->options[BC_TAB_SWAP] ? "/dev/urandom" :
		   entry->key_file	       ?:
						 "none");
	for (int id = 0; id < BC_TAB_OPTION_COUNT; id++) {
		if (!entry->options[id])
			continue;
		print_word(file, separator, bc_tab_options[id].name);
		if (entry->options[id][0])
			print_word(file, "=", entry->options[id]);
		separator = ",";
	}
	for (size_t i = 0; i < entry->tcrypt_key_file_count; i++)
		print_word(file, ",tcrypt-keyfile=", entry->tcrypt_key_files[i]);
	fputc('\n', file);
}
