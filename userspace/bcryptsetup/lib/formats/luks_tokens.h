/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of LUKS2's tokens to try, and when to ask for a PIN. */
#ifndef BC_FORMATS_LUKS_TOKENS_H
#define BC_FORMATS_LUKS_TOKENS_H

#include "lib/foreign/luks_token.h"
#include "lib/formats/format.h"

/* Gives 0, with the layout's key left empty, where another secret should be tried. */
int bc_luks_try_tokens(struct bc_source *source, const struct bc_luks *luks);

#endif
