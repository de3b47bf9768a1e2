// SPDX-License-Identifier: GPL-2.0-or-later
/* The command line, with a NUL after each word. It is parsed, and no verb is run. */
#include "base/text.h"
#include "cli/parse.h"
#include "fuzz.h"

#define OPTIONS_MAX 256
#define WORDS_MAX 300

/* Options are global, so each run starts by putting their defaults back. */
static struct {
	struct cli_option *live, initial;
} options[OPTIONS_MAX];
static size_t option_count;

static void remember(struct cli_option *const *list)
{
	for (; list && *list; list++) {
		size_t i = 0;

		while (i < option_count && options[i].live != *list)
			i++;
		REQUIRE(i < OPTIONS_MAX);
		options[i].live = *list;
		options[i].initial = **list;
		option_count = MAX(option_count, i + 1);
	}
}

static void reset_options(void)
{
	if (!option_count) {
		remember(cli_common_options);
		for (size_t i = 0; cli_verb_at(i); i++)
			remember(cli_verb_at(i)->options);
	}
	for (size_t i = 0; i < option_count; i++) {
		free(options[i].live->texts);
		*options[i].live = options[i].initial;
	}
}

static void check_value(const struct cli_option *option)
{
	if (!option->given || option->kind == CLI_FLAG)
		return;
	REQUIRE(option->text);
	REQUIRE(!option->choices || strstr(option->choices, option->text));
	if (cli_option_repeats(option))
		REQUIRE(option->texts[option->given - 1] == option->text);
	if (option->kind >= CLI_NUMBER)
		REQUIRE(option->number >= option->min &&
			option->number <= (option->max ?: UINT64_MAX));
}

static void check_call(const struct cli_verb *verb, const struct cli_call *call)
{
	const struct cli_verb *named = cli_verb_find(call->verb);

	/* Words such as `create` and `tcryptDump` name no verb, but stand for one and a --type. */
	REQUIRE(named ? named == verb : bc_text_is_choice("open|close|dump", verb->name));
	REQUIRE(!call->operands[call->count]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *words[WORDS_MAX + 1] = { fuzz_text((const uint8_t *)"bcryptsetup", 11) };
	char *argv[WORDS_MAX + 1];
	const struct cli_verb *verb;
	struct cli_call call;
	int argc = 1;

	reset_options();
	for (size_t at = 0; at < size && argc < WORDS_MAX; at += strlen(words[argc++]) + 1)
		words[argc] = fuzz_text(data + at, size - at);
	memcpy(argv, words, sizeof(argv));
	if (!cli_parse(argc, argv, &verb, &call)) {
		REQUIRE(verb || opt_help.given || opt_version.given);
		if (verb)
			check_call(verb, &call);
		for (size_t i = 0; i < option_count; i++)
			check_value(options[i].live);
	}
	while (argc--)
		free(words[argc]);
	return 0;
}
