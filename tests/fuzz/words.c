// SPDX-License-Identifier: GPL-2.0-or-later
/* The values of options: numbers, sizes, times, pairs and cipher strings; and escaping. */
#include "fuzz.h"
#include "base/text.h"
#include "lib/cipher/spec.h"
#include "lib/codec/bytes.h"
#include "lib/codec/registry.h"

static void read_cipher(const char *text)
{
	char name[BC_CIPHER_TEXT_MAX];
	struct bc_cipher_spec spec;
	struct bc_suite suite;

	if (!bc_cipher_spec_parse(&spec, text)) {
		bc_cipher_spec_text(&spec, name);
		/* It goes in a table line as one word. */
		REQUIRE(!strpbrk(name, " \t\n\\"));
	}
	if (!bc_suite_parse(&suite, text, 0)) {
		bc_suite_weakness(&suite);
		bc_suite_name(&suite, name);
		REQUIRE(!bc_cipher_spec_parse(&spec, name));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size), *escaped = bc_escape(text, BC_ESCAPE_TERMINAL);
	uint64_t number, second;

	REQUIRE(escaped && bc_is_utf8((uint8_t *)escaped, strlen(escaped)));
	for (const char *c = escaped; *c; c++)
		REQUIRE((uint8_t)*c >= ' ' && *c != 0x7f);
	bc_parse_number(text, &number);
	if (!bc_parse_size(text, &number))
		bc_size_text(number);
	if (!bc_parse_duration(text, &number))
		bc_duration_text(number);
	bc_parse_pair(text, ':', bc_parse_size, &number, &second);
	read_cipher(text);
	free(escaped);
	free(text);
	return 0;
}
