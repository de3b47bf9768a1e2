// SPDX-License-Identifier: GPL-2.0-or-later
/* /etc/bcrypttab, and the units that are made from it. */
#include "fuzz.h"
#include "base/text.h"
#include "lib/boot/tab.h"
#include "lib/boot/systemd_unit.h"

static bool same(const char *one, const char *other)
{
	return one && other ? !strcmp(one, other) : one == other;
}

/* Each entry, printed, must parse to itself. */
static void round_trip(const struct bc_tab_entry *entry)
{
	struct bc_tab tab;
	size_t size;
	char *line;
	FILE *file = open_memstream(&line, &size);

	REQUIRE(file);
	bc_tab_print(file, entry);
	fclose(file);
	REQUIRE(!bc_tab_parse(&tab, "printed", line, size) && tab.count == 1);
	REQUIRE(same(tab.entries->name, entry->name) && same(tab.entries->device, entry->device));
	REQUIRE(same(tab.entries->key_file, entry->key_file));
	for (size_t i = 0; i < BC_TAB_OPTION_COUNT; i++)
		REQUIRE(same(tab.entries->options[i], entry->options[i]));
	REQUIRE(tab.entries->tcrypt_key_file_count == entry->tcrypt_key_file_count);
	for (size_t i = 0; i < entry->tcrypt_key_file_count; i++)
		REQUIRE(same(tab.entries->tcrypt_key_files[i], entry->tcrypt_key_files[i]));
	bc_tab_free(&tab);
	free(line);
}

/* No line can put a setting, a specifier or a path of its own into a unit. */
static void check_unit(const struct bc_tab_entry *entry)
{
	const struct bc_unit_context context = { .program = "/program", .tab = "/tab" };
	struct bc_unit_names names;
	int commands = 0;
	size_t size;
	char *text;
	FILE *file;

	if (bc_unit_names(&names, entry))
		return;
	REQUIRE(!strchr(names.service, '/') && !strchr(names.source, '/') &&
		!strchr(names.key, '/'));
	file = open_memstream(&text, &size);
	REQUIRE(file);
	bc_unit_print(file, entry, &names, &context);
	fclose(file);
	for (const char *at = text; (at = strpbrk(at, "\r\n%")); at++) {
		/* No specifier, no continued line, and no command but our two. */
		REQUIRE(*at == '%' ? *++at == '%' : *at == '\n' && at[-1] != '\\');
		commands += !!bc_text_after(at, "\nExec");
	}
	REQUIRE(commands == 2);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bc_tab tab;

	if (!bc_tab_parse(&tab, "fuzzed", data, size))
		for (size_t i = 0; i < tab.count; i++) {
			round_trip(&tab.entries[i]);
			check_unit(&tab.entries[i]);
		}
	bc_tab_free(&tab);
	return 0;
}
