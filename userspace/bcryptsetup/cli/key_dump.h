/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --dump-volume-key: into the report, or as in cryptsetup, raw into a new --volume-key-file. */
#ifndef BC_CLI_KEY_DUMP_H
#define BC_CLI_KEY_DUMP_H

#include "cli/option.h"
#include "cli/report.h"

extern struct cli_option opt_dump_volume_key;

/* Before unlocking. A --volume-key-file that exists is left for a format to unlock with. */
void cli_key_dump_prepare(void);
/* Print @report and free it. @key is used only with --dump-volume-key. */
int cli_key_dump_print(json_object *report, const uint8_t *key, size_t size);

#endif
