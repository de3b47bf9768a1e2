/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of our own kinds of token a line of bcrypttab may use. */
#ifndef BC_BOOT_TAB_TOKENS_H
#define BC_BOOT_TAB_TOKENS_H

#include "lib/boot/tab.h"
#include "lib/codec/token_record.h"

/* Whether it may be of our format, as far as the line itself says. */
bool bc_tab_may_be_ours(const struct bc_tab_entry *entry);
/*
 * A bit for each enum bc_factor that the line names or that a key in the header needs. None for
 * LUKS. If the header is out of reach, only the line counts.
 */
unsigned int bc_tab_tokens(const struct bc_tab_entry *entry);

#endif
