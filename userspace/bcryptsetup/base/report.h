/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Building a report as JSON. */
#ifndef BC_BASE_REPORT_H
#define BC_BASE_REPORT_H

#include <json-c/json.h>

#include "base/util.h"

/*
 * Add a field to an object, or with a NULL @key an element to an array. A NULL @text is null.
 * Running out of memory is remembered until the report is given out.
 */
void bc_report_text(json_object *report, const char *key, const char *text);
/* Null for an empty one. */
void bc_report_text_if_any(json_object *report, const char *key, const char *text);
void bc_report_number(json_object *report, const char *key, uint64_t number);
/* Null for zero. */
void bc_report_number_if_any(json_object *report, const char *key, uint64_t number);
void bc_report_bool(json_object *report, const char *key, bool value);
json_object *bc_report_object(json_object *report, const char *key);
json_object *bc_report_array(json_object *report, const char *key);

/*
 * Frees @report. Unless @err, which it then returns, or a NULL @json, that gets its text for
 * free().
 */
int bc_report_give(json_object *report, char **json, int err);

#endif
