// SPDX-License-Identifier: GPL-2.0-or-later
/* What people give as a secret: passphrases, recovery keys and volume keys. */
#include "fuzz.h"
#include "lib/crypto/credential.h"
#include "lib/crypto/key_search.h"

static void round_trip(const uint8_t payload[BC_GENERATED_SIZE])
{
	uint8_t again[BC_GENERATED_SIZE];
	char text[BC_KEYTEXT_SIZE];

	bc_keytext_write(&bc_recovery_form, text, payload);
	REQUIRE(bc_keytext_read(&bc_recovery_form, again, (uint8_t *)text, strlen(text)) ==
		BC_KEYTEXT_GOOD);
	REQUIRE(!memcmp(again, payload, sizeof(again)));
}

static void search_as_sheet(struct bc_secret text)
{
	uint8_t key[BC_GENERATED_SIZE];
	struct bc_sheet sheet;

	REQUIRE(!bc_sheet_open(&sheet, text));
	for (size_t found = 0; bc_sheet_next(&sheet, &bc_recovery_form, key); found++)
		REQUIRE(found < text.size && sheet.line <= text.size);
	bc_sheet_find_hex(&sheet, (struct bc_secret){ key, sizeof(key) });
	bc_sheet_close(&sheet);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bc_secret secret = { (uint8_t *)data, size };
	struct bc_credential *credential;

	if (!size)
		return 0;
	REQUIRE(!bc_credential_new(&credential, &secret, BC_SECRET_TEXT, NULL));
	REQUIRE(credential->count && credential->count <= BC_CANDIDATES);
	REQUIRE(credential->to_enrol < (int)credential->count);
	bc_secret_free(credential);
	search_as_sheet(secret);
	if (size >= BC_GENERATED_SIZE)
		round_trip(data);
	return 0;
}
