// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/crypto/key_search.h"

#include <ctype.h>
#include <string.h>

#include <openssl/crypto.h>

#include "lib/crypto/secret_sharing.h"

int bc_sheet_open(struct bc_sheet *sheet, struct bc_secret text)
{
	bool comment = false, begun = false;
	uint8_t last = 0, *out;
	int err;

	*sheet = (struct bc_sheet){ 0 };
	/* With a NUL after it. */
	err = bc_secret_init(&sheet->words, text.size + 1);
	if (err)
		return err;
	out = sheet->words.data;
	for (size_t i = 0; i < text.size; i++) {
		uint8_t c = text.data[i];

		/* Without its NULs, UTF-16 reads like UTF-8. */
		if (!c)
			continue;
		if (c == '\r' || c == '\n') {
			if (c == '\r' || last != '\r')
				*out++ = '\n';
			comment = begun = false;
		} else if (c == '#' && !begun) {
			comment = true;
		} else if (!comment) {
			begun |= !!isalnum(c);
			*out++ = isalnum(c) ? toupper(c) : ' ';
		}
		last = c;
	}
	sheet->words.size = out - sheet->words.data;
	return 0;
}

void bc_sheet_close(struct bc_sheet *sheet)
{
	bc_secret_clear(&sheet->words);
}

bool bc_sheet_is_blank(const struct bc_sheet *sheet)
{
	return strspn((const char *)sheet->words.data, " \n") == sheet->words.size;
}

/* Copies the next @wanted letters and digits, over any gaps, and gives how many there were. */
static size_t gather(const char **text, char *symbols, size_t wanted)
{
	size_t count = 0;

	for (; **text && count < wanted; ++*text)
		if (isalnum(**text))
			symbols[count++] = **text;
	return count;
}

static bool starts_word(const char *words, const char *at)
{
	return isalnum(*at) && (at == words || !isalnum(at[-1]));
}

/* A key that starts at *@at, which then moves past it; or past its prefix, if it is mistyped. */
static enum bc_keytext_match read_key(const char **at, const struct bc_keytext_form *form,
				      uint8_t *payload)
{
	char symbols[BC_KEYTEXT_SIZE];
	const char *end = *at;
	size_t count = gather(&end, symbols, bc_keytext_length(form));
	enum bc_keytext_match match = bc_keytext_read(form, payload, (uint8_t *)symbols, count);

	explicit_bzero(symbols, sizeof(symbols));
	if (match == BC_KEYTEXT_GOOD && isalnum(*end))
		match = BC_KEYTEXT_MISTYPED;
	if (match == BC_KEYTEXT_GOOD)
		*at = end;
	else if (match == BC_KEYTEXT_MISTYPED)
		*at += strlen(form->prefix);
	return match;
}

/* Searches from *@at to the end of its line, and leaves *@at where the search goes on. */
static enum bc_keytext_match search_line(const char *words, const char **at,
					 const struct bc_keytext_form *form, uint8_t *payload)
{
	const char *start = *at;

	for (; **at && **at != '\n'; ++*at) {
		enum bc_keytext_match match = BC_KEYTEXT_OTHER;

		if (starts_word(words, *at) && !strncmp(*at, form->prefix, strlen(form->prefix)))
			match = read_key(at, form, payload);
		if (match != BC_KEYTEXT_OTHER)
			return match;
	}
	/* The slip may be in the prefix. */
	if (start == words || start[-1] == '\n')
		return bc_keytext_read(form, payload, (const uint8_t *)start, *at - start);
	return BC_KEYTEXT_OTHER;
}

enum bc_keytext_match bc_sheet_next(struct bc_sheet *sheet, const struct bc_keytext_form *form,
				    uint8_t *payload)
{
	const char *words = (const char *)sheet->words.data;
	enum bc_keytext_match match = BC_KEYTEXT_OTHER;

	while (match == BC_KEYTEXT_OTHER && sheet->at < sheet->words.size) {
		const char *at = words + sheet->at;

		sheet->line = sheet->lines_passed + 1;
		match = search_line(words, &at, form, payload);
		at += *at == '\n';
		for (; words + sheet->at < at; sheet->at++)
			sheet->lines_passed += words[sheet->at] == '\n';
	}
	return match;
}

bool bc_sheet_holds(struct bc_secret text, const struct bc_keytext_form *form)
{
	enum bc_keytext_match match = BC_KEYTEXT_OTHER;
	uint8_t payload[sizeof(struct bc_share)];
	struct bc_sheet sheet = { 0 };

	if (text.size <= BC_SHEET_MAX && !bc_sheet_open(&sheet, text))
		do
			match = bc_sheet_next(&sheet, form, payload);
		while (match == BC_KEYTEXT_MISTYPED);
	explicit_bzero(payload, sizeof(payload));
	bc_sheet_close(&sheet);
	return match == BC_KEYTEXT_GOOD;
}

static bool read_hex(const char *at, struct bc_secret key)
{
	at += strncmp(at, "0X", 2) ? 0 : 2;
	for (size_t i = 0; i < key.size; i++, at += 2) {
		at += strspn(at, " \n");
		if (!isxdigit(at[0]) || !isxdigit(at[1]))
			return false;
		key.data[i] =
			(uint8_t)(OPENSSL_hexchar2int(at[0]) << 4 | OPENSSL_hexchar2int(at[1]));
	}
	return !isalnum(*at);
}

static bool find_hex(const char *from, struct bc_secret key)
{
	for (const char *at = from; at && *at; at++)
		if (starts_word(from, at) && read_hex(at, key))
			return true;
	return false;
}

bool bc_sheet_find_hex(const struct bc_sheet *sheet, struct bc_secret key)
{
	const char *words = (const char *)sheet->words.data, *label = NULL;

	/* A report has other numbers of that length, such as the UUID, but the key comes last. */
	for (const char *at = words; *at; at++)
		if (!strncmp(at, "VOLUME KEY", 10) || !strncmp(at, "MK DUMP", 7))
			label = at;
	return find_hex(label, key) || find_hex(words, key);
}
