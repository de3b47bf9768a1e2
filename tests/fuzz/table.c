// SPDX-License-Identifier: GPL-2.0-or-later
/* What device-mapper tells of a mapping: its table line, its status line and its UUID. */
#include "fuzz.h"
#include "lib/backends/dm/table_line.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *table = fuzz_text(data, size), *status = fuzz_text(data, size);
	struct bc_dm_source source = { 0 };
	static struct bc_mapping mapping;

	memset(&mapping, 0, sizeof(mapping));
	bc_dm_uuid_parse(table, &mapping);
	bc_dm_line_parse(table, &mapping, &source);
	bc_dm_status_parse(status, &mapping);
	REQUIRE(memchr(mapping.layout.cipher, 0, sizeof(mapping.layout.cipher)));
	REQUIRE(memchr(mapping.engine, 0, sizeof(mapping.engine)));
	REQUIRE(memchr(source.key, 0, sizeof(source.key)));
	free(table);
	free(status);
	return 0;
}
