/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Handing over a key that is shown only once, on standard output. */
#ifndef BC_CLI_VOLUME_DELIVER_H
#define BC_CLI_VOLUME_DELIVER_H

#include "base/util.h"

/* Refuses an output that is closed, or keeps nothing. For use before asking the user anything. */
int cli_deliver_check(void);
/* Succeeds only if @text has arrived, as far as can be told. */
int cli_deliver(const char *text, size_t size);

#endif
