// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <utf8proc.h>

#define BILLION 1000000000ull
#define LARGEST_SECTOR 4096

static const char size_letters[] = "BKMGTP";

static const struct {
	const char *name;
	uint64_t seconds;
} time_units[] = { { "d", 86400 }, { "h", 3600 }, { "min", 60 },
		   { "m", 60 },	   { "sec", 1 },  { "s", 1 } };

/* Unlike strtoull() alone, this takes no sign and no leading space. */
static int take_digits(const char **text, uint64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return -EINVAL;
	errno = 0;
	*value = strtoull(*text, &end, 10);
	*text = end;
	return errno ? -ERANGE : 0;
}

int bc_parse_number(const char *text, uint64_t *value)
{
	int err = take_digits(&text, value);

	return !err && *text ? -EINVAL : err;
}

/* Of a unit, in billionths; digits past those change nothing that a disk could tell. */
static int take_fraction(const char **text, uint64_t *billionths)
{
	*billionths = 0;
	if (**text != '.')
		return 0;
	if (!isdigit((unsigned char)*++*text))
		return -EINVAL;
	for (uint64_t place = BILLION / 10; isdigit((unsigned char)**text); place /= 10)
		*billionths += (*(*text)++ - '0') * place;
	/* A part of a sector is a slip, such as a forgotten unit. */
	return **text && toupper((unsigned char)**text) != 'B' ? 0 : -EINVAL;
}

int bc_parse_size(const char *text, uint64_t *bytes)
{
	uint64_t count, billionths, part, unit = BC_SECTOR;
	int err = take_digits(&text, &count) ?: take_fraction(&text, &billionths);

	if (err)
		return err;
	if (*text) {
		const char *letter = strchr(size_letters, toupper((unsigned char)*text++));

		if (!letter || (*text && (*letter == 'B' || strcasecmp(text, "iB") != 0)))
			return -EINVAL;
		unit = 1ull << (10 * (letter - size_letters));
	}
	part = unit / BILLION * billionths + (unit % BILLION * billionths + BILLION - 1) / BILLION;
	if (unit >= BC_MIB)
		part = ROUND_UP(part, LARGEST_SECTOR);
	/* Sizes become file offsets, which are signed. */
	return __builtin_mul_overflow(count, unit, bytes) ||
			       __builtin_add_overflow(*bytes, part, bytes) || *bytes > INT64_MAX ?
		       -ERANGE :
		       0;
}

int bc_parse_duration(const char *text, uint64_t *seconds)
{
	if (!bc_parse_number(text, seconds))
		return 0;
	*seconds = 0;
	do {
		uint64_t count;
		size_t i = 0;
		int err = take_digits(&text, &count);

		if (err)
			return err;
		while (i < ARRAY_SIZE(time_units) && !bc_text_after(text, time_units[i].name))
			i++;
		if (i == ARRAY_SIZE(time_units))
			return -EINVAL;
		text += strlen(time_units[i].name);
		if (__builtin_mul_overflow(count, time_units[i].seconds, &count) ||
		    __builtin_add_overflow(*seconds, count, seconds))
			return -ERANGE;
	} while (*text);
	return 0;
}

int bc_parse_pair(const char *text, char separator, int (*parse)(const char *, uint64_t *),
		  uint64_t *first, uint64_t *second)
{
	char copy[64], *end = NULL;

	if (bc_text_copy(copy, sizeof(copy), text))
		end = strchr(copy, separator);
	if (!end)
		return -EINVAL;
	*end = '\0';
	return parse(copy, first) ?: parse(end + 1, second);
}

struct bc_short_text bc_size_text(uint64_t bytes)
{
	struct bc_short_text out;
	unsigned int power = 0;

	while (size_letters[power + 1] && bytes >> (10 * (power + 1)))
		power++;
	if (power == 0)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 " bytes", bytes);
	else
		snprintf(out.text, sizeof(out.text), "%.*f %ciB",
			 bytes % (1ull << (10 * power)) ? 1 : 0,
			 (double)bytes / (double)(1ull << (10 * power)), size_letters[power]);
	return out;
}

struct bc_short_text bc_duration_text(uint64_t seconds)
{
	unsigned int minutes = seconds / 60 % 60, rest = seconds % 60;
	struct bc_short_text out;

	if (seconds >= 3600)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 "h%02um", seconds / 3600, minutes);
	else if (seconds >= 60)
		snprintf(out.text, sizeof(out.text), "%um%02us", minutes, rest);
	else
		snprintf(out.text, sizeof(out.text), "%us", rest);
	return out;
}

void bc_hex(char *hex, const uint8_t *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < size; i++) {
		*hex++ = digits[bytes[i] >> 4];
		*hex++ = digits[bytes[i] & 15];
	}
	*hex = '\0';
}

static bool steers_terminal(utf8proc_int32_t point)
{
	utf8proc_category_t category = utf8proc_category(point);

	return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
	       category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

char *bc_escape(const char *text, enum bc_escape where)
{
	const uint8_t *in = (const uint8_t *)text, *end = in + strlen(text);
	char *escaped = malloc(4 * (end - in) + 1), *out = escaped;

	if (!escaped)
		return NULL;
	while (in < end) {
		utf8proc_int32_t point;
		utf8proc_ssize_t length = utf8proc_iterate(in, end - in, &point);

		if (length < 0 || (where == BC_ESCAPE_TERMINAL && steers_terminal(point))) {
			*out++ = '\\';
			*out++ = 'x';
			bc_hex(out, in++, 1);
			out += 2;
		} else {
			out = mempcpy(out, in, length);
			in += length;
		}
	}
	*out = '\0';
	return escaped;
}

bool bc_text_format(char *buffer, size_t size, const char *format, ...)
{
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(buffer, size, format, args);
	va_end(args);
	if (length >= 0 && (size_t)length < size)
		return true;
	buffer[0] = '\0';
	return false;
}

/* An escaped quote, the closing one and the NUL. */
#define QUOTED_END 6

struct bc_phrase bc_shell_word(const char *text)
{
	bool plain = !fnmatch("[!-]*", text, 0) && fnmatch("*[!A-Za-z0-9/._:+@=,-]*", text, 0);
	const char *quote = plain ? "" : "'";
	struct bc_phrase word;
	char *out = stpcpy(word.text, quote);

	for (; *text; text++) {
		if (out + QUOTED_END > word.text + sizeof(word.text))
			return (struct bc_phrase){ "..." };
		if (*text == '\'')
			out = stpcpy(out, "'\\'");
		*out++ = *text;
	}
	memcpy(out, quote, strlen(quote) + 1);
	return word;
}

bool bc_text_copy(char *buffer, size_t size, const char *text)
{
	return bc_text_format(buffer, size, "%s", text);
}

const char *bc_text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) ? NULL : text + length;
}

bool bc_text_is_choice(const char *choices, const char *value)
{
	for (;;) {
		size_t length = strcspn(choices, "|");

		if (length == strlen(value) && !memcmp(choices, value, length))
			return true;
		if (!choices[length])
			return false;
		choices += length + 1;
	}
}

/* For free(). NULL if it is not UTF-8. */
static char *trimmed_and_composed(const char *text)
{
	static const char blanks[] = " \t\r\n";
	utf8proc_uint8_t *composed;
	size_t length;

	text += strspn(text, blanks);
	for (length = strlen(text); length && strchr(blanks, text[length - 1]);)
		length--;
	utf8proc_map((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)length, &composed,
		     UTF8PROC_STABLE | UTF8PROC_COMPOSE);
	return (char *)composed;
}

bool bc_text_reads_same(const char *one, const char *other)
{
	char *first = trimmed_and_composed(one), *second = trimmed_and_composed(other);
	/* A label of blanks is not the lack of one. */
	bool same = !strcmp(one, other) || (first && second && *first && !strcmp(first, second));

	free(first);
	free(second);
	return same;
}
