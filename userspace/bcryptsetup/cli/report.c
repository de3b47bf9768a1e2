// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/report.h"

#include <ctype.h>
#include <inttypes.h>
#include <json-c/json_visit.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>

#include "cli/option.h"
#include "cli/output.h"
#include "base/error.h"
#include "base/secure_memory.h"
#include "base/text.h"

#define COLUMNS_MAX 32

static bool printed;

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

/* Make every text in @value safe for a terminal. */
static int escape_value(json_object *value, int flags, json_object *parent, const char *key,
			size_t *index, void *unused)
{
	char *escaped;
	bool done;

	(void)flags, (void)parent, (void)key, (void)index, (void)unused;
	if (!json_object_is_type(value, json_type_string))
		return JSON_C_VISIT_RETURN_CONTINUE;
	escaped = bc_escape(json_object_get_string(value), BC_ESCAPE_TERMINAL);
	done = escaped && json_object_set_string(value, escaped);
	free(escaped);
	return done ? JSON_C_VISIT_RETURN_CONTINUE : JSON_C_VISIT_RETURN_ERROR;
}

static int print_report(FILE *out, json_object *report)
{
	char *text = NULL;
	int err = report && (opt_json.given || !json_c_visit(report, 0, escape_value, NULL)) ?
			  0 :
			  bc_fail_memory();

	printed = true;
	if (!err && !opt_json.given && json_object_is_type(report, json_type_array))
		print_table(out, report, 0);
	else if (!err && !opt_json.given)
		print_fields(out, report, 0);
	err = bc_report_give(report, &text, err);
	if (!err && opt_json.given)
		fprintf(out, "%s\n", text);
	free(text);
	return err;
}

const char *cli_report_field(json_object *report, const char *key)
{
	return json_object_get_string(json_object_object_get(report, key)) ?: "";
}

void cli_report_omit(void)
{
	printed = true;
}

int cli_report_change(json_object *report)
{
	cli_ignore_write_signals();
	if (cli_report_print(report) || fflush(stdout)) {
		__fpurge(stdout);
		clearerr(stdout);
		bc_warn("the command has succeeded, but cannot write its report to standard "
			"output");
	}
	return 0;
}

int cli_report_finish(void)
{
	return opt_json.given && !printed ? cli_report_change(json_object_new_object()) : 0;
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
int cli_report_print_with_secret(json_object *report, const char *secret, size_t size)
{
	struct bc_secret filled = { 0 };
	size_t length = 0, gap;
	char *text = NULL;
	int err = render(report, &text, &length) ?: bc_secret_init(&filled, length + size);

	if (!err) {
		gap = strrchr(text, opt_json.given ? '"' : '\n') - text;
		memcpy(mempcpy(mempcpy(filled.data, text, gap), secret, size), text + gap,
		       length - gap);
		err = cli_print_secret(filled.data, filled.size);
	}
	bc_secret_clear(&filled);
	free(text);
	return err;
}
