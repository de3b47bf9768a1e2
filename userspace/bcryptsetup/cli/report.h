/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a verb reports: built once as JSON, and printed as that or as text for people. */
#ifndef BC_CLI_REPORT_H
#define BC_CLI_REPORT_H

#include <json.h>

#include "base/util.h"

/*
 * Add a field to an object, or with a NULL @key an element to an array. A NULL @text is null. In
 * the text form, keys that end in "_bytes" or "_seconds" lose that ending and gain a unit.
 * Running out of memory is remembered, and reported by cli_report_print().
 */
void cli_report_text(json_object *report, const char *key, const char *text);
void cli_report_number(json_object *report, const char *key, uint64_t number);
/* Null for zero. */
void cli_report_number_if_any(json_object *report, const char *key, uint64_t number);
void cli_report_bool(json_object *report, const char *key, bool value);
json_object *cli_report_object(json_object *report, const char *key);
json_object *cli_report_array(json_object *report, const char *key);

/* Print to standard output as --json says, and free. An array of objects becomes a table. */
int cli_report_print(json_object *report);
/* cli_report_print(), with "volume_key" as the last field. No copy of @key leaves locked memory. */
int cli_report_print_with_key(json_object *report, const uint8_t *key, size_t size);

#endif
