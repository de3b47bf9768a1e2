/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Recovery keys and shares as text that people can copy: format-spec/keys.md. */
#ifndef BC_CRYPTO_KEY_TEXT_H
#define BC_CRYPTO_KEY_TEXT_H

#include "base/util.h"

#define BC_GENERATED_SIZE 20 /* a recovery key, or the secret behind shares */
#define BC_KEYTEXT_SIZE 80 /* holds either text and its NUL */
#define BC_PASSPHRASE_MAX 4096

struct bc_keytext_form {
	char prefix[5];
	size_t payload_size;
};

extern const struct bc_keytext_form bc_recovery_form, bc_share_form;

enum bc_keytext_match {
	BC_KEYTEXT_OTHER,
	BC_KEYTEXT_MISTYPED,
	BC_KEYTEXT_GOOD
};

void bc_keytext_write(const struct bc_keytext_form *form, char text[BC_KEYTEXT_SIZE],
		      const uint8_t *payload);
/* @payload is meaningful only if the text is good. */
enum bc_keytext_match bc_keytext_read(const struct bc_keytext_form *form, uint8_t *payload,
				      const uint8_t *text, size_t size);
/* Of the text without its hyphens. */
size_t bc_keytext_length(const struct bc_keytext_form *form);

#endif
