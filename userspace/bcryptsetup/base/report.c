// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/report.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

static _Thread_local bool out_of_memory;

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

void bc_report_text(json_object *report, const char *key, const char *text)
{
	char *escaped;

	if (!text) {
		add(report, key, NULL);
		return;
	}
	escaped = bc_escape(text, BC_ESCAPE_JSON);
	add_new(report, key, escaped ? json_object_new_string(escaped) : NULL);
	free(escaped);
}

void bc_report_text_if_any(json_object *report, const char *key, const char *text)
{
	bc_report_text(report, key, *text ? text : NULL);
}

void bc_report_number(json_object *report, const char *key, uint64_t number)
{
	add_new(report, key, json_object_new_uint64(number));
}

void bc_report_number_if_any(json_object *report, const char *key, uint64_t number)
{
	if (number)
		bc_report_number(report, key, number);
	else
		bc_report_text(report, key, NULL);
}

void bc_report_bool(json_object *report, const char *key, bool value)
{
	add_new(report, key, json_object_new_boolean(value));
}

json_object *bc_report_object(json_object *report, const char *key)
{
	return add_new(report, key, json_object_new_object());
}

json_object *bc_report_array(json_object *report, const char *key)
{
	return add_new(report, key, json_object_new_array());
}

int bc_report_give(json_object *report, char **json, int err)
{
	const int style =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;

	if (!err && json) {
		const char *text = report && !out_of_memory ?
					   json_object_to_json_string_ext(report, style) :
					   NULL;

		*json = text ? strdup(text) : NULL;
		err = *json ? 0 : bc_fail_memory();
	}
	out_of_memory = false;
	json_object_put(report);
	return err;
}
