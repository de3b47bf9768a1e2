/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Printing what a verb reports, on standard output: as JSON, or as text for people. In the text,
 * keys that end in "_bytes" or "_seconds" lose that ending and gain a unit, and an array of objects
 * is a table.
 */
#ifndef BC_CLI_REPORT_H
#define BC_CLI_REPORT_H

#include "base/report.h"

/* As --json says. Frees @report, which is NULL if memory ran out. */
int cli_report_print(json_object *report);
/*
 * The same, with @secret, which needs no escaping, in the place of the last value, which is "". No
 * copy of it leaves locked memory.
 */
int cli_report_print_with_secret(json_object *report, const char *secret, size_t size);
/* A field as text, or "" if there is none. */
const char *cli_report_field(json_object *report, const char *key);
/*
 * With --json, the report of a change that has been made. If it cannot be printed, that is only a
 * warning: a script that took it for a failure might throw the volume's one key away.
 */
int cli_report_change(json_object *report);
/* Standard output carries something else. */
void cli_report_omit(void);
/* With --json, a verb that had nothing to report still prints a value. */
int cli_report_finish(void);

#endif
