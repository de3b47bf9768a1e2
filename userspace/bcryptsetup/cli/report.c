// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/report.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/option.h"
#include "cli/output.h"
#include "base/error.h"
#include "base/secure_memory.h"
#include "base/text.h"

#define COLUMNS_MAX 32

static bool out_of_memory;

static json_object *add(json_object *report, const char *key, json_object *value)
{
	if (report && !(key ? json_object_object_add(report, key, value) :
			      json_object_array_add(report, value)))
		return value;
	json_object_put(value);
	out_of_memory = true;
	return NULL;
}

static json_object *add_new(json_object *report, const char *key, json_object *value)
{
	out_of_memory |= !value;
	return add(report, key, value);
}

void cli_report_text(json_object *report, const char *key, const char *text)
{
	char *escaped;

	if (!text) {
		add(report, key, NULL);
		return;
	}
	escaped = bc_escape(text, opt_json.given ? BC_ESCAPE_JSON : BC_ESCAPE_TERMINAL);
	add_new(report, key, escaped ? json_object_new_string(escaped) : NULL);
	free(escaped);
}

void cli_report_number(json_object *report, const char *key, uint64_t number)
{
	add_new(report, key, json_object_new_uint64(number));
}

void cli_report_number_if_any(json_object *report, const char *key, uint64_t number)
{
	if (number)
		cli_report_number(report, key, number);
	else
		cli_report_text(report, key, NULL);
}

void cli_report_bool(json_object *report, const char *key, bool value)
{
	add_new(report, key, json_object_new_boolean(value));
}

json_object *cli_report_object(json_object *report, const char *key)
{
	return add_new(report, key, json_object_new_object());
}

json_object *cli_report_array(json_object *report, const char *key)
{
	return add_new(report, key, json_object_new_array());
}

static bool ends_with(const char *text, const char *ending)
{
	return strlen(text) > strlen(ending) &&
	       !strcmp(text + strlen(text) - strlen(ending), ending);
}

static struct bc_short_text title_of(const char *key, bool capitals)
{
	struct bc_short_text title;

	snprintf(title.text, sizeof(title.text), "%s", key);
	if (ends_with(title.text, "_bytes") || ends_with(title.text, "_seconds"))
		*strrchr(title.text, '_') = '\0';
	for (char *c = title.text; *c; c++)
		*c = (char)(*c == '_' ? ' ' : capitals ? toupper(*c) : *c);
	return title;
}

static const char *value_text(const char *key, json_object *value, struct bc_short_text *buffer)
{
	if (!value)
		return "-";
	if (json_object_is_type(value, json_type_boolean))
		return json_object_get_boolean(value) ? "yes" : "no";
	if (ends_with(key, "_bytes"))
		*buffer = bc_size_text(json_object_get_uint64(value));
	else if (ends_with(key, "_seconds"))
		*buffer = bc_duration_text(json_object_get_uint64(value));
	else
		return json_object_get_string(value);
	return buffer->text;
}

/* One line of a table whose columns are the keys of @first: @row's values, or the titles. */
static void print_row(FILE *out, json_object *first, json_object *row, int *widths, int indent,
		      bool measure)
{
	int column = 0, padding = indent;

	json_object_object_foreach(first, key, unused) {
		struct bc_short_text buffer = title_of(key, true);
		const char *text =
			row ? value_text(key, json_object_object_get(row, key), &buffer) :
			      buffer.text;

		(void)unused;
		if (column == COLUMNS_MAX)
			break;
		widths[column] = MAX(widths[column], (int)strlen(text));
		if (!measure)
			fprintf(out, "%*s%s", padding, "", text);
		padding = widths[column++] - (int)strlen(text) + 2;
	}
	if (!measure)
		fputc('\n', out);
}

static void print_table(FILE *out, json_object *rows, int indent)
{
	size_t count = json_object_array_length(rows);
	int widths[COLUMNS_MAX] = { 0 };

	for (int pass = 0; count && pass < 2; pass++)
		for (size_t i = 0; i <= count; i++)
			print_row(out, json_object_array_get_idx(rows, 0),
				  i ? json_object_array_get_idx(rows, i - 1) : NULL, widths, indent,
				  pass == 0);
}

static bool is_table(json_object *value)
{
	return json_object_is_type(value, json_type_array) &&
	       json_object_is_type(json_object_array_get_idx(value, 0), json_type_object);
}

static void print_value(FILE *out, const char *key, json_object *value)
{
	struct bc_short_text buffer;
	size_t count;

	if (!json_object_is_type(value, json_type_array)) {
		fputs(value_text(key, value, &buffer), out);
		if (ends_with(key, "_bytes") && json_object_get_uint64(value) >= BC_KIB)
			fprintf(out, " (%" PRIu64 " bytes)", json_object_get_uint64(value));
		return;
	}
	count = json_object_array_length(value);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s%s", i ? ", " : "",
			value_text(key, json_object_array_get_idx(value, i), &buffer));
	if (!count)
		fputs("none", out);
}

static void print_fields(FILE *out, json_object *object, int indent)
{
	int width = 0;

	json_object_object_foreach(object, name, unused) {
		(void)unused;
		width = MAX(width, (int)strlen(title_of(name, false).text));
	}
	json_object_object_foreach(object, key, value) {
		int column = fprintf(out, "%*s%s:", indent, "", title_of(key, false).text);

		if (json_object_is_type(value, json_type_object)) {
			fputc('\n', out);
			print_fields(out, value, indent + 2);
		} else if (is_table(value)) {
			fputc('\n', out);
			print_table(out, value, indent + 2);
		} else {
			fprintf(out, "%*s", indent + width + 2 - column, "");
			print_value(out, key, value);
			fputc('\n', out);
		}
	}
}

static void print_json(FILE *out, json_object *report)
{
	const char *text = json_object_to_json_string_ext(
		report,
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);

	if (text)
		fprintf(out, "%s\n", text);
	else
		out_of_memory = true;
}

static int print_report(FILE *out, json_object *report)
{
	if (!report || out_of_memory)
		out_of_memory = true;
	else if (opt_json.given)
		print_json(out, report);
	else if (json_object_is_type(report, json_type_array))
		print_table(out, report, 0);
	else
		print_fields(out, report, 0);
	json_object_put(report);
	return out_of_memory ? bc_fail_memory() : 0;
}

int cli_report_print(json_object *report)
{
	return print_report(stdout, report);
}

/* The report as text, for free(). */
static int render(json_object *report, char **text, size_t *size)
{
	FILE *memory = open_memstream(text, size);
	int err;

	if (!memory) {
		json_object_put(report);
		return bc_fail_memory();
	}
	err = print_report(memory, report);
	return fclose(memory) ? bc_fail_memory() : err;
}

/* json-c and stdio keep copies of what they are given, so they get an empty value to fill later. */
int cli_report_print_with_key(json_object *report, const uint8_t *key, size_t size)
{
	struct bc_secret filled = { 0 };
	size_t length = 0, gap;
	char *text = NULL;
	int err;

	cli_report_text(report, "volume_key", "");
	err = render(report, &text, &length) ?: bc_secret_init(&filled, length + 2 * size);
	if (!err) {
		gap = strrchr(text, opt_json.given ? '"' : '\n') - text;
		memcpy(filled.data, text, gap);
		bc_hex((char *)filled.data + gap, key, size);
		memcpy(filled.data + gap + 2 * size, text + gap, length - gap);
		err = cli_print_secret(filled.data, filled.size);
	}
	bc_secret_clear(&filled);
	free(text);
	return err;
}
