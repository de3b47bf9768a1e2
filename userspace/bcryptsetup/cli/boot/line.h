/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A line of bcrypttab, as options of `open` or `swap`. */
#ifndef BC_CLI_BOOT_LINE_H
#define BC_CLI_BOOT_LINE_H

#include "lib/boot/tab.h"

/* As if its options had been given to that verb. The key field is left to the caller. */
int cli_line_apply(const struct bc_tab_entry *entry);

/* Whatever would keep it from opening at boot, as far as that shows without its devices and files. */
int cli_line_check(const struct bc_tab_entry *entry);

#endif
