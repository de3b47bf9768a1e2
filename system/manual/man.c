// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "manual.h"

/* Text as roff: `command` becomes bold, and no character means anything else. */
static void print_text(const char *text)
{
	bool bold = false;

	for (const char *at = text; *at; at++) {
		if ((at == text || at[-1] == '\n') && strchr(".'", *at))
			fputs("\\&", stdout);
		if (*at == '`')
			fputs((bold = !bold) ? "\\fB" : "\\fR", stdout);
		else if (*at == '-')
			fputs("\\-", stdout);
		else if (*at == '\\')
			fputs("\\e", stdout);
		else if (*at == '\'')
			fputs("\\(aq", stdout);
		else
			putchar(*at);
	}
}

static void print_between(const char *before, const char *text, const char *after)
{
	if (!text)
		return;
	fputs(before, stdout);
	print_text(text);
	fputs(after, stdout);
}

static void print_sentence(const char *text)
{
	putchar(toupper((unsigned char)text[0]));
	print_between("", text + 1, ".\n");
}

static void print_option(const struct cli_option *option)
{
	puts(".TP");
	if (option->letter)
		printf("\\fB\\-%c\\fR, ", option->letter);
	print_between("\\fB\\-\\-", option->name, "\\fR");
	print_between(", \\fB\\-\\-", option->alias, "\\fR");
	if (option->kind != CLI_FLAG)
		print_between(" \\fI", option->choices ?: option->value_name, "\\fR");
	putchar('\n');
	print_between("", option->help, "\n");
}

static void print_verb(const struct cli_verb *verb)
{
	print_between(".SS \"", verb->name, "");
	print_between(" ", verb->operands, "");
	puts("\"");
	print_sentence(verb->summary);
	print_between("Also called \\fB", verb->alias, "\\fR.\n");
	print_between("", verb->details, "\n");
	if (verb->options) {
		fputs(".PP\nOptions:", stdout);
		for (struct cli_option *const *option = verb->options; *option; option++)
			print_between("\n\\fB\\-\\-", (*option)->name,
				      option[1] ? "\\fR," : "\\fR.\n");
	}
	print_between(".PP\n.RS 4\n.EX\n", verb->example, "\n.EE\n.RE\n");
}

/* The option whose name comes next after @last, in any verb; the first for NULL. */
static const struct cli_option *next_option(const struct cli_option *last)
{
	const struct cli_option *next = NULL;
	const struct cli_verb *verb;

	for (size_t i = 0; (verb = cli_verb_at(i)); i++)
		for (struct cli_option *const *option = verb->options; option && *option; option++)
			if ((!last || strcmp((*option)->name, last->name) > 0) &&
			    (!next || strcmp((*option)->name, next->name) < 0))
				next = *option;
	return next;
}

void manual_print_man(void)
{
	for (const struct cli_family *family = cli_families; family->title; family++) {
		fputs(".SH \"", stdout);
		for (const char *letter = family->title; *letter;) {
			/* A path keeps its case. */
			bool path = *letter == '/';

			do
				putchar(path ? *letter : toupper((unsigned char)*letter));
			while (*letter++ != ' ' && *letter);
		}
		puts("\"");
		for (const struct cli_verb *const *verb = family->verbs; *verb; verb++)
			print_verb(*verb);
	}
	puts(".SH OPTIONS\nEvery verb takes these:");
	for (struct cli_option *const *option = cli_common_options; *option; option++)
		print_option(*option);
	puts(".PP\nThe others are taken by the verbs that list them:");
	for (const struct cli_option *option = NULL; (option = next_option(option));)
		print_option(option);
}
