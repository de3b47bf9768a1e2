// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/help.h"

#include <stdio.h>
#include <string.h>

#define WIDTH 80
#define SECOND_COLUMN 32

/* Fill lines from @indent to WIDTH. The cursor stands at @column. */
static void print_wrapped(const char *text, int column, int indent)
{
	if (column + 1 >= indent && indent) {
		putchar('\n');
		column = 0;
	}
	while (*text) {
		int length = (int)strcspn(text, " \n");

		if (column > indent && column + 1 + length > WIDTH) {
			putchar('\n');
			column = 0;
		}
		column +=
			printf("%*s%.*s", column > indent ? 1 : indent - column, "", length, text);
		for (text += length; *text == ' ' || *text == '\n'; text++) {
			if (*text == '\n') {
				putchar('\n');
				column = 0;
			}
		}
	}
	putchar('\n');
}

static void print_options(struct cli_option *const *list)
{
	for (; list && *list; list++) {
		const struct cli_option *option = *list;
		int column = option->letter ? printf("  -%c, ", option->letter) : printf("%6s", "");

		column += printf("--%s", option->name);
		if (option->kind != CLI_FLAG)
			column += printf(" %s",
					 option->choices ? option->choices : option->value_name);
		print_wrapped(option->help, column, SECOND_COLUMN);
	}
}

static void print_verbs(void)
{
	puts("Usage: bcryptsetup [OPTIONS] VERB [ARGUMENTS]\n\n"
	     "Manage encrypted volumes. Begin with `format --fs ext4 DEV`, then\n"
	     "`mount DEV DIR`. DEV is a device or a file, or UUID= or LABEL= and a value.");
	for (const struct cli_family *family = cli_families; family->title; family++) {
		printf("\n%s:\n", family->title);
		for (const struct cli_verb *const *verb = family->verbs; *verb; verb++)
			print_wrapped((*verb)->summary,
				      printf("  %s %s", (*verb)->name,
					     (*verb)->operands ? (*verb)->operands : ""),
				      SECOND_COLUMN);
	}
	puts("\nOptions of every verb:");
	print_options(cli_common_options);
	puts("\n`bcryptsetup VERB --help` shows a verb's options and an example.\n"
	     "Exit codes: 0 done, 1 bad usage or other failure, 2 wrong secret or no\n"
	     "permission, 3 out of memory, 4 wrong, damaged or unknown device, 5 exists or\n"
	     "busy.");
}

void cli_help(const struct cli_verb *verb)
{
	if (!verb) {
		print_verbs();
		return;
	}
	printf("Usage: bcryptsetup %s [OPTIONS]%s%s\n", verb->name, verb->operands ? " " : "",
	       verb->operands ? verb->operands : "");
	if (verb->alias)
		printf("Alias: %s\n", verb->alias);
	printf("\n%s: %s\n", verb->name, verb->summary);
	if (verb->details) {
		putchar('\n');
		print_wrapped(verb->details, 0, 0);
	}
	puts("\nOptions:");
	print_options(verb->options);
	print_options(cli_common_options);
	puts("\nExample:");
	for (const char *line = verb->example; *line; line += *line == '\n') {
		int length = (int)strcspn(line, "\n");

		printf("  %.*s\n", length, line);
		line += length;
	}
}
