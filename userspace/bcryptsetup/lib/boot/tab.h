/* SPDX-License-Identifier: GPL-2.0-or-later */
/* /etc/bcrypttab, as bcrypttab(5) describes it. The parser works on a buffer and does no I/O. */
#ifndef BC_BOOT_TAB_H
#define BC_BOOT_TAB_H

#include <stdio.h>

#include "lib/boot/tab_options.h"
#include "lib/boot/tab_paths.h"

#define BC_TAB_SIZE_MAX (256 * BC_KIB)
#define BC_TAB_TCRYPT_KEY_FILES_MAX 32
#define BC_TAB_FILES_MAX (BC_TAB_TCRYPT_KEY_FILES_MAX + 3) /* and a key, a factor and a header */

/* All text is UTF-8 without control characters, and a file is absolute or FILE:DEVICE. */
struct bc_tab_entry {
	unsigned int line;
	const char *name;
	const char *device; /* a path, or UUID=, LABEL=, PARTUUID= or PARTLABEL= without quotes */
	const char *key_file; /* NULL to ask, and for swap */
	const char *options[BC_TAB_OPTION_COUNT]; /* NULL if not given; "" for a flag */
	/* Each tcrypt-keyfile=, which is not among @options. If any, @key_file holds the passphrase. */
	const char *tcrypt_key_files[BC_TAB_TCRYPT_KEY_FILES_MAX];
	size_t tcrypt_key_file_count;
};

enum bc_tab_verdict {
	BC_TAB_WARNING,
	BC_TAB_FLAWED, /* it cannot do what it says, but may yet open, so the boot tries it */
	BC_TAB_BAD, /* the line gave no entry */
};

struct bc_tab_note {
	unsigned int line;
	enum bc_tab_verdict verdict;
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
	return !entry->options[BC_TAB_PLAIN] && !entry->options[BC_TAB_HEADLESS] &&
	       (!entry->options[BC_TAB_TCRYPT] || entry->tcrypt_key_file_count);
}

/* The files that it names but for a key command, with its key first. Returns how many. */
size_t bc_tab_files(const struct bc_tab_entry *entry, const char *files[BC_TAB_FILES_MAX]);

/* One line that parses to the same entry. */
void bc_tab_print(FILE *file, const struct bc_tab_entry *entry);

#endif
