/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of LUKS2's tokens to try, and when to ask for a PIN. */
#ifndef BC_CLI_FOREIGN_FORMATS_TOKEN_H
#define BC_CLI_FOREIGN_FORMATS_TOKEN_H

#include "lib/foreign/luks_token.h"

/* Gives 0, with @key left empty, where another secret should be tried. */
int cli_tokens_try(const struct bc_luks *luks, const char *name, struct bc_secret *key);

#endif
