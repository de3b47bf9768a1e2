/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Verbs. Each is one object beside its code, listed in the table of its family. */
#ifndef BC_CLI_VERB_H
#define BC_CLI_VERB_H

#include "cli/option.h"

#define CLI_OPTIONS(...) ((struct cli_option *const[]){ __VA_ARGS__, NULL })

struct cli_call {
	const char *verb; /* as typed, so perhaps the alias */
	char *const *operands; /* ends with NULL, so a missing optional operand reads as NULL */
	int count;
};

struct cli_verb {
	const char *name;
	const char *alias; /* cryptsetup's name for it */
	const char *operands; /* "DEV [NAME]": this text also sets how many are taken */
	const char *summary; /* one line, lower case, no full stop */
	const char *details; /* sentences for --help and the man page, or NULL */
	const char *example; /* whole commands, one a line */
	bool grows; /* its --size may be +SIZE, for that much more */
	struct cli_option *const *options; /* CLI_OPTIONS(&opt_a, &opt_b), or NULL */

	/*
	 * 0, or a negative errno with its message recorded (base/error.h), or a positive exit
	 * code where there is nothing more to say.
	 */
	int (*run)(const struct cli_call *call);
};

struct cli_family {
	const char *title;
	const struct cli_verb *const *verbs; /* ends with NULL */
};

/* Both end with NULL. */
extern const struct cli_family *const cli_families[];
extern struct cli_option *const cli_common_options[];

extern const struct cli_family cli_volume_family, cli_mapping_family, cli_transfer_family;
extern const struct cli_family cli_boot_family;

/* The verb at @index, counting through all families; NULL past the last. */
const struct cli_verb *cli_verb_at(size_t index);
const struct cli_verb *cli_verb_find(const char *name);

#endif
