/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Secrets by cryptsetup's rules, not ours: the exact bytes, which may be none. */
#ifndef BC_CLI_FOREIGN_FORMATS_SECRET_H
#define BC_CLI_FOREIGN_FORMATS_SECRET_H

#include "cli/secret.h"

/* From @key_file, or if that is NULL from the terminal or a line of standard input. */
int cli_foreign_secret(struct bc_secret *secret, const char *key_file, const char *name);

/*
 * Pass @try the secret of --key-command or --key-file, or else those that are typed or piped for
 * @name, until it gives anything but -EKEYREJECTED or the tries are used up.
 */
typedef int cli_foreign_try_fn(const struct bc_secret *secret, void *context);
int cli_foreign_try_secrets(const char *name, cli_foreign_try_fn *try, void *context);

/* Whether standard input is no terminal, and has bytes. Waits for a pipe's first byte or its end. */
int cli_foreign_secret_is_piped(bool *piped);

/* Refuses more than one of --key-file, --key-command, --volume-key-file and --token-only. */
int cli_foreign_check_one_secret(void);

#endif
