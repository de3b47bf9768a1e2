/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * To add a verb, write its struct cli_verb in a file of verbs/, and list it in verb.c. The help,
 * the man page and the shells' completions follow from that. Its work belongs in the library
 * (lib/ops).
 */
#ifndef BC_CLI_VERB_H
#define BC_CLI_VERB_H

#include <bcryptsetup.h>

#include "cli/option.h"

struct cli_call {
	const char *verb; /* as typed, so perhaps the alias */
	char *const *operands; /* ends with NULL, so a missing optional operand reads as NULL */
	int count;

	/* See library.h. Whatever is left in these is freed when the verb returns. */
	struct bcs_volume *volume;
	struct bcs_key *key, *new_key;
	struct bcs_key *more_keys[CLI_OPTION_REPEATS_MAX + 1]; /* ends with NULL */
	struct bcs_mapping *mapping;
	char *json;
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
	/* as in message_terms.c, where this verb's words differ; or NULL */
	const char *const (*terms)[2];
	/*
	 * 0, or a negative errno with its message recorded (base/error.h), or a positive exit
	 * code where there is nothing more to say.
	 */
	int (*run)(struct cli_call *call);
};

struct cli_family {
	const char *title;
	const struct cli_verb *const *verbs; /* ends with NULL */
};

/* The first ends with a NULL title, and the second with NULL. */
extern const struct cli_family cli_families[];
extern struct cli_option *const cli_common_options[];

/* The verb at @index, counting through all families; NULL past the last. */
const struct cli_verb *cli_verb_at(size_t index);
const struct cli_verb *cli_verb_find(const char *name);

#endif
