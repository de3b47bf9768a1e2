/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A line of bcrypttab, as a request. */
#ifndef BC_OPS_BOOT_LINE_H
#define BC_OPS_BOOT_LINE_H

#include "lib/boot/tab.h"
#include "lib/ops/call.h"

/* It points into the entry and into itself. */
struct bc_line_request {
	struct bc_request request;
	struct bcs_key key; /* the line's key field is left to the caller */
	const char *key_files[BC_TAB_TCRYPT_KEY_FILES_MAX + 1];
};

int bc_line_request(struct bc_line_request *line, const struct bc_tab_entry *entry);
/*
 * Whatever would keep it from opening at boot, as far as that shows without its devices and files.
 */
int bc_line_check(const struct bc_tab_entry *entry);

#endif
