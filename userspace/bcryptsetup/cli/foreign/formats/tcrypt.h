/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a line of bcrypttab can say about a tcrypt volume, and no option can. */
#ifndef BC_CLI_FOREIGN_FORMATS_TCRYPT_H
#define BC_CLI_FOREIGN_FORMATS_TCRYPT_H

#include "base/util.h"

/* From now on the passphrase is the first line of @path, or with NULL, asked for. */
void cli_tcrypt_use_passphrase_file(const char *path);

/* Whether another passphrase might get past @err. */
bool cli_tcrypt_may_be_mistyped(int err);

#endif
