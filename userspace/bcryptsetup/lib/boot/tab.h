/* SPDX-License-Identifier: GPL-2.0-or-later */
/* /etc/bcrypttab, as bcrypttab(5) describes it. The parser works on a buffer and does no I/O. */
#ifndef BC_BOOT_TAB_H
#define BC_BOOT_TAB_H

#include <stdio.h>

#include "lib/boot/option.h"

#define BC_TAB_SIZE_MAX (256 * BC_KIB)
#define BC_TAB_FIELD_MAX 1000

/* All text is UTF-8 without control characters, and every path is absolute. */
struct bc_tab_entry {
	unsigned int line;
	const char *name;
	const char *device; /* a path, or UUID=, LABEL=, PARTUUID= or PARTLABEL= without quotes */
	const char *key_file; /* NULL to ask, and for swap */
	const char *options[BC_TAB_OPTION_COUNT]; /* NULL if not given; "" for a flag */
};

struct bc_tab_note {
	unsigned int line;
	bool bad; /* the line gave no entry */
	const char *name; /* the line's first field, if it could be read */
	char *text; /* "FILE:LINE: cause"; not yet escaped */
};

struct bc_tab {
	const char *path;
	struct bc_tab_entry *entries;
	size_t count;
	struct bc_tab_note *notes;
	size_t note_count;
	char *fields;
};

/*
 * What is wrong with a line becomes a note, so these fail only if the whole table is of no use.
 * @path must outlive @tab. Call bc_tab_free() after a failure too.
 */
int bc_tab_parse(struct bc_tab *tab, const char *path, const void *text, size_t size);
/* A NULL @path stands for $BCRYPTTAB or else /etc/bcrypttab, which is empty if it is missing. */
int bc_tab_load(struct bc_tab *tab, const char *path);
void bc_tab_free(struct bc_tab *tab);

const struct bc_tab_entry *bc_tab_find(const struct bc_tab *tab, const char *name);

/* Whether a passphrase may stand in for a lost key file. Plain mode would take any, for garbage. */
static inline bool bc_tab_can_ask_instead(const struct bc_tab_entry *entry)
{
	return !entry->options[BC_TAB_PLAIN] && !entry->options[BC_TAB_TCRYPT];
}

/* One line that parses to the same entry. */
void bc_tab_print(FILE *file, const struct bc_tab_entry *entry);

#endif
