/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finding keys in a "sheet", which is a text file as people keep it, with titles, labels and
 * comments.
 */
#ifndef BC_CRYPTO_KEY_SEARCH_H
#define BC_CRYPTO_KEY_SEARCH_H

#include "base/secure_memory.h"
#include "lib/crypto/key_text.h"

/* A longer key file is not taken for a sheet. */
#define BC_SHEET_MAX (64 * BC_KIB)

struct bc_sheet {
	struct bc_secret words; /* capitals, digits, LF, and a space for all else; no comments */
	size_t at;
	unsigned int line; /* where the key that was last found starts */
	unsigned int lines_passed;
};

/* Close it after a failure too. */
int bc_sheet_open(struct bc_sheet *sheet, struct bc_secret text);
void bc_sheet_close(struct bc_sheet *sheet);

/* The next key of that @form, good or mistyped. BC_KEYTEXT_OTHER at the end. */
enum bc_keytext_match bc_sheet_next(struct bc_sheet *sheet, const struct bc_keytext_form *form,
				    uint8_t *payload);
bool bc_sheet_is_blank(const struct bc_sheet *sheet);

/* Whether @text has a good key of that @form anywhere. */
bool bc_sheet_holds(struct bc_secret text, const struct bc_keytext_form *form);

/* Fills @key from hexadecimal, alone or in what `dump` or `cryptsetup luksDump` printed. */
bool bc_sheet_find_hex(const struct bc_sheet *sheet, struct bc_secret key);

#endif
