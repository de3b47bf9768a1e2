/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Options. Each is one object, defined once beside the code that reads it and listed by every verb
 * that takes it. Parsing, help, the man page and completion all come from these objects.
 */
#ifndef BC_CLI_OPTION_H
#define BC_CLI_OPTION_H

#include "base/util.h"

#define CLI_OPTION_REPEATS_MAX 255

enum cli_option_kind {
	CLI_FLAG,
	CLI_TEXT,
	CLI_PATH, /* text that completes as a file name */
	CLI_PATHS, /* a path that may be repeated */
	CLI_TEXTS, /* text that may be */
	CLI_NUMBER,
	CLI_SIZE, /* ->number is in bytes; a bare number counts 512-byte sectors */
	CLI_DURATION, /* ->number is in seconds */
};

struct cli_option {
	const char *name; /* without the dashes */
	char letter;
	bool relative; /* set by the command line: a CLI_SIZE that starts with a plus sign */
	bool negatable; /* a CLI_FLAG that may take yes or no, as systemd's do; ->number says which */
	enum cli_option_kind kind;
	const char *value_name; /* for the help: "FILE" */
	const char *help;
	const char *alias; /* another long name, from cryptsetup or systemd-cryptenroll */
	const char *choices; /* the only texts taken: "sleep|fail" */
	uint64_t min, max; /* bounds of ->number; a @max of 0 sets none */
	uint64_t step; /* if set, ->number is a multiple of it */

	/* Set by the command line. */
	unsigned int given; /* how many times */
	const char *text;
	const char **texts; /* each value of one that may be repeated, and a NULL */
	uint64_t number;
};

static inline bool cli_option_repeats(const struct cli_option *option)
{
	return option->kind == CLI_PATHS || option->kind == CLI_TEXTS;
}

#define CLI_OPTIONS(...) ((struct cli_option *const[]){ __VA_ARGS__, NULL })

/* Check and store one occurrence. @value must outlive the option. */
int cli_option_set(struct cli_option *option, const char *value);

/* The same for an operand that may stand for an option, if there is one. */
int cli_option_set_if_any(struct cli_option *option, const char *value);
/* As if it had not been given. */
void cli_option_forget(struct cli_option *option);

/* 1 for "yes" and its like, 0 for "no", or else -1. Takes NULL. */
int cli_parse_boolean(const char *text);

/* @list ends with NULL, or is NULL. */
bool cli_option_is_listed(struct cli_option *const *list, const struct cli_option *option);

/*
 * For options that the verb takes, but that do nothing in this call; @when is such as "with
 * --scan".
 */
int cli_options_refuse(struct cli_option *const *list, const char *when);
void cli_options_warn(struct cli_option *const *list, const char *when);

/* Every verb takes these. */
extern struct cli_option opt_batch, opt_verbose, opt_json, opt_debug, opt_help, opt_version;

#endif
