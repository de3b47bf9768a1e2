// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/keys/recovery.h"

#include <string.h>

#include "lib/crypto/key_search.h"

/* Each costs a KDF. */
#define RECOVERY_KEYS_MAX 16

int bc_recovery_try_within(struct bc_unlocking *unlocking, struct bc_secret text, int err)
{
	uint8_t key[BC_GENERATED_SIZE];
	unsigned int tried = 0, mistyped_line = 0;
	enum bc_keytext_match match;
	struct bc_sheet sheet = { 0 };

	if (bc_keytext_read(&bc_recovery_form, key, text.data, text.size) != BC_KEYTEXT_GOOD &&
	    !bc_sheet_open(&sheet, text)) {
		while (err && tried < RECOVERY_KEYS_MAX &&
		       (match = bc_sheet_next(&sheet, &bc_recovery_form, key))) {
			if (match == BC_KEYTEXT_MISTYPED) {
				mistyped_line = sheet.line;
				continue;
			}
			err = bc_keys_try_generated(unlocking, key);
			tried++;
		}
	}
	explicit_bzero(key, sizeof(key));
	bc_sheet_close(&sheet);
	if (err && mistyped_line && bc_failed_as(BCS_WRONG_SECRET))
		return bc_fail_as(
			BCS_MISTYPED_RECOVERY_KEY,
			"%s: the recovery key on line %u has a typo; compare it with the original",
			unlocking->volume->device->path, mistyped_line);
	return err;
}

static bool is_wanted(const struct bc_enrolment *enrolment)
{
	return enrolment->params.generate == BCS_GENERATE_RECOVERY_KEY;
}

static int make(struct bc_enrolment *enrolment)
{
	uint8_t *secret = bc_secret_alloc(BC_GENERATED_SIZE);
	int err = secret ? bc_enrolment_generate(enrolment, secret, 1) : -ENOMEM;

	enrolment->key.description.kind = BC_KEY_RECOVERY;
	if (!err)
		bc_enrolment_add_line(enrolment, &bc_recovery_form, secret);
	bc_secret_free(secret);
	return err;
}

const struct bc_key_methods bc_recovery_methods = { .is_wanted = is_wanted, .make = make };
