/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Secrets by cryptsetup's rules, not ours: the exact bytes, which may be none. */
#ifndef BC_CLI_FOREIGN_FORMATS_SECRET_H
#define BC_CLI_FOREIGN_FORMATS_SECRET_H

#include "cli/secret.h"

/* From @key_file, or if that is NULL from the terminal or a line of standard input. */
int cli_foreign_secret(struct bc_secret *secret, const char *key_file, const char *name);

/* Refuses a second --key-file, and one beside --volume-key-file. */
int cli_foreign_check_one_secret(void);

#endif
