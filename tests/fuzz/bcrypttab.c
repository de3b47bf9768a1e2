// SPDX-License-Identifier: GPL-2.0-or-later
/* /etc/bcrypttab. Each entry, printed, must parse to itself. */
#include "fuzz.h"
#include "lib/boot/tab.h"

static bool same(const char *one, const char *other)
{
	return one && other ? !strcmp(one, other) : one == other;
}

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
	bc_tab_free(&tab);
	free(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bc_tab tab;

	if (!bc_tab_parse(&tab, "fuzzed", data, size))
		for (size_t i = 0; i < tab.count; i++)
			round_trip(&tab.entries[i]);
	bc_tab_free(&tab);
	return 0;
}
