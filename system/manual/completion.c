// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <string.h>

#include "manual.h"

static void each_option(const struct cli_verb *verb, void (*print)(const struct cli_option *option))
{
	for (struct cli_option *const *option = verb ? verb->options : NULL; option && *option;
	     option++)
		print(*option);
	for (struct cli_option *const *option = cli_common_options; *option; option++)
		print(*option);
}

/* Inside single quotes, with a backslash before each of @special. */
static void print_quoted(const char *text, const char *special)
{
	for (; *text; text++)
		printf(*text == '\'' ? "'\\''" : strchr(special, *text) ? "\\%c" : "%c", *text);
}

static void print_choices(const char *choices)
{
	for (; *choices; choices++)
		putchar(*choices == '|' ? ' ' : *choices);
}

static bool takes_path(const struct cli_option *option)
{
	return option->kind == CLI_PATH || option->kind == CLI_PATHS;
}

static void print_case(const struct cli_verb *verb)
{
	printf("\t%s%s%s)", verb->name, verb->alias ? " | " : "", verb->alias ?: "");
}

static void print_bash_name(const struct cli_option *option)
{
	printf(" --%s", option->name);
}

static void print_bash_value(const struct cli_option *option)
{
	if (option->kind == CLI_FLAG)
		return;
	printf("\tvalues[--%s]='", option->name);
	print_choices(option->choices ?: takes_path(option) ? "FILE" : "");
	putchar('\'');
	if (option->letter)
		printf(" values[-%c]=${values[--%s]}", option->letter, option->name);
	putchar('\n');
}

static bool is_first_use(size_t index, const struct cli_option *wanted)
{
	while (index--)
		for (struct cli_option *const *option = cli_verb_at(index)->options;
		     option && *option; option++)
			if (*option == wanted)
				return false;
	return true;
}

void manual_print_bash(void)
{
	const struct cli_verb *verb;

	for (size_t i = 0; (verb = cli_verb_at(i)); i++) {
		printf("\tverbs+=(%s)\n", verb->name);
		if (verb->alias)
			printf("\taliases[%s]=%s\n", verb->alias, verb->name);
		printf("\toperands[%s]='%s'\n\toptions[%s]='", verb->name, verb->operands ?: "",
		       verb->name);
		each_option(verb, print_bash_name);
		puts("'");
		for (struct cli_option *const *option = verb->options; option && *option; option++)
			if (is_first_use(i, *option))
				print_bash_value(*option);
	}
	fputs("\toptions[help]='", stdout);
	each_option(NULL, print_bash_name);
	puts("'");
}

static void print_zsh_spelling(const struct cli_option *option, const char *name, const char *join)
{
	printf("\t\t'%s%s%s[", cli_option_repeats(option) ? "*" : "", name,
	       option->kind == CLI_FLAG ? "" : join);
	print_quoted(option->help, "[]\\:");
	putchar(']');
	if (option->kind != CLI_FLAG)
		printf(":%s:%s", option->value_name, takes_path(option) ? "_files" : "");
	if (option->choices) {
		putchar('(');
		print_choices(option->choices);
		putchar(')');
	}
	puts("'");
}

static void print_zsh_option(const struct cli_option *option)
{
	char name[80];

	snprintf(name, sizeof(name), "--%s", option->name);
	print_zsh_spelling(option, name, "=");
	if (option->letter)
		print_zsh_spelling(option, (char[]){ '-', option->letter, '\0' }, "+");
}

void manual_print_zsh(void)
{
	const struct cli_verb *verb;

	puts("verbs=(");
	for (size_t i = 0; (verb = cli_verb_at(i)); i++) {
		printf("\t'%s:", verb->name);
		print_quoted(verb->summary, "\\");
		puts("'");
	}
	puts(")\n_bcryptsetup_describe() {\n\tcase $1 in");
	for (size_t i = 0; (verb = cli_verb_at(i)); i++) {
		print_case(verb);
		printf(" verb=%s operands='%s' specs=(\n", verb->name, verb->operands ?: "");
		each_option(verb, print_zsh_option);
		puts("\t) ;;");
	}
	puts("\t*) verb= operands= specs=(");
	each_option(NULL, print_zsh_option);
	puts("\t) ;;\n\tesac\n}");
}
