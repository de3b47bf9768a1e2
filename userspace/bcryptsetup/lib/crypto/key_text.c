// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/crypto/key_text.h"

#include <string.h>

#include <openssl/sha.h>
#include <utf8proc.h>

#include "lib/crypto/secret_sharing.h"

#define PREFIX_SIZE 4
#define SUM_SIZE 5
#define GROUPS 8
#define SYMBOL_BITS 5
/* With the prefix and this many symbols, it was meant as a key. */
#define MISTYPED_MIN 24

const struct bc_keytext_form bc_recovery_form = { "BCRK", BC_GENERATED_SIZE };
const struct bc_keytext_form bc_share_form = { "BCSH", sizeof(struct bc_share) };

static const char alphabet[32] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/* The prefix, the payload, and room for a whole digest after it. */
struct record {
	uint8_t prefix[PREFIX_SIZE];
	uint8_t body[sizeof(struct bc_share) + SHA256_DIGEST_LENGTH];
};

static size_t symbol_count(const struct bc_keytext_form *form)
{
	return (form->payload_size + SUM_SIZE) * 8 / SYMBOL_BITS;
}

size_t bc_keytext_length(const struct bc_keytext_form *form)
{
	return PREFIX_SIZE + symbol_count(form);
}

static void append_sum(const struct bc_keytext_form *form, struct record *record)
{
	memcpy(record->prefix, form->prefix, PREFIX_SIZE);
	SHA256((const uint8_t *)record, PREFIX_SIZE + form->payload_size,
	       record->body + form->payload_size);
}

void bc_keytext_write(const struct bc_keytext_form *form, char text[BC_KEYTEXT_SIZE],
		      const uint8_t *payload)
{
	size_t symbols = symbol_count(form);
	struct record record = { 0 };

	memcpy(record.body, payload, form->payload_size);
	append_sum(form, &record);
	text = mempcpy(text, form->prefix, PREFIX_SIZE);
	for (size_t i = 0; i < symbols; i++) {
		size_t bit = i * SYMBOL_BITS;
		unsigned int pair = record.body[bit / 8] << 8 | record.body[bit / 8 + 1];

		if (i % (symbols / GROUPS) == 0)
			*text++ = '-';
		*text++ = alphabet[pair >> (16 - SYMBOL_BITS - bit % 8) & 31];
	}
	*text = '\0';
	explicit_bzero(&record, sizeof(record));
}

static bool is_spacing(utf8proc_int32_t c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == '-' || c == 0xa0 ||
	       (c >= 0x2010 && c <= 0x2015) || c == 0x2212 || c == 0xfeff;
}

/* How many bytes at the start of @text are spacing, as typed or as a word processor leaves it. */
static size_t spacing(const uint8_t *text, size_t size)
{
	size_t at = 0;

	while (at < size) {
		utf8proc_int32_t c;
		utf8proc_ssize_t length =
			utf8proc_iterate(text + at, (utf8proc_ssize_t)(size - at), &c);

		if (!is_spacing(c))
			break;
		at += length;
	}
	return at;
}

static size_t fold(uint8_t *folded, const uint8_t *text, size_t size)
{
	size_t length = 0;

	for (size_t at = 0; at < size;) {
		size_t skip = spacing(text + at, size - at);
		uint8_t c = text[at];

		at += skip ?: 1;
		if (skip)
			continue;
		if (c >= 'a' && c <= 'z')
			c -= 'a' - 'A';
		folded[length++] = c == 'O' ? '0' : c == 'I' || c == 'L' ? '1' : c;
	}
	return length;
}

/* Whether @symbols, as many as follow the prefix, have a check sum that holds. */
static bool decode(const struct bc_keytext_form *form, uint8_t *payload, const uint8_t *symbols)
{
	struct record record = { 0 };
	uint8_t sum[SUM_SIZE];
	bool good = true;

	for (size_t i = 0; good && i < symbol_count(form); i++) {
		const char *found = memchr(alphabet, symbols[i], sizeof(alphabet));
		size_t bit = i * SYMBOL_BITS;
		size_t pair =
			found ? (size_t)(found - alphabet) << (16 - SYMBOL_BITS - bit % 8) : 0;

		good = found;
		record.body[bit / 8] |= pair >> 8;
		record.body[bit / 8 + 1] |= pair & 0xff;
	}
	memcpy(sum, record.body + form->payload_size, SUM_SIZE);
	append_sum(form, &record);
	good = good && !memcmp(sum, record.body + form->payload_size, SUM_SIZE);
	memcpy(payload, record.body, form->payload_size);
	explicit_bzero(&record, sizeof(record));
	return good;
}

enum bc_keytext_match bc_keytext_read(const struct bc_keytext_form *form, uint8_t *payload,
				      const uint8_t *text, size_t size)
{
	size_t length, symbols = symbol_count(form);
	uint8_t folded[BC_PASSPHRASE_MAX];
	bool has_prefix, has_body;

	if (size > sizeof(folded))
		return BC_KEYTEXT_OTHER;
	length = fold(folded, text, size);
	has_prefix = length >= MISTYPED_MIN && !memcmp(folded, form->prefix, PREFIX_SIZE);
	has_body = length >= symbols && decode(form, payload, folded + length - symbols);
	explicit_bzero(folded, length);

	if (has_prefix && has_body && length == bc_keytext_length(form))
		return BC_KEYTEXT_GOOD;
	return has_prefix || has_body ? BC_KEYTEXT_MISTYPED : BC_KEYTEXT_OTHER;
}
