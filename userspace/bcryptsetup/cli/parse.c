// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Not getopt_long(): that takes any unambiguous prefix of an option, so each new option could break
 * a script.
 */
#include "cli/parse.h"

#include <ctype.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/options/volume.h"

#define WORD_MAX 64

/* The option at @index, counting through the common ones and each verb's; NULL past the last. */
static struct cli_option *option_at(size_t index)
{
	struct cli_option *const *list = cli_common_options;

	for (size_t i = 0;; i++) {
		for (; list && *list; list++)
			if (index-- == 0)
				return *list;
		if (!cli_verb_at(i))
			return NULL;
		list = cli_verb_at(i)->options;
	}
}

/* Levenshtein's, without regard to case. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t row[WORD_MAX + 1], length = strnlen(b, WORD_MAX);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (tolower((unsigned char)*a) !=
						      tolower((unsigned char)b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

/* Keep in @best whichever of it and @candidate is nearer to @typed, if near at all. */
static void consider(const char *typed, const char *candidate, const char **best)
{
	if (candidate &&
	    edit_distance(typed, candidate) < (*best ? edit_distance(typed, *best) : 3))
		*best = candidate;
}

static int fail_verb(const char *typed)
{
	const struct cli_verb *verb;
	const char *best = NULL;

	for (size_t i = 0; (verb = cli_verb_at(i)); i++) {
		consider(typed, verb->name, &best);
		consider(typed, verb->alias, &best);
	}
	if (best)
		return bc_fail(-EINVAL, "unknown verb \"%s\"; did you mean \"%s\"?", typed, best);
	return bc_fail(-EINVAL, "unknown verb \"%s\"; see `bcryptsetup --help`", typed);
}

/* Take the value from @attached, or else from the next word. */
static int set_option(struct cli_option *option, const char *attached, char ***words)
{
	const char *value;

	if (option->negatable && !attached && cli_parse_boolean((*words)[1]) >= 0)
		attached = *++*words;
	if (option->negatable)
		return cli_option_set(option, attached);
	if (option->kind == CLI_FLAG)
		return attached ? bc_fail(-EINVAL, "--%s takes no value", option->name) :
				  cli_option_set(option, NULL);
	value = attached ?: *++*words;
	/* Only text may be empty, as a label is to remove it. */
	if (!value || (!*value && option->kind != CLI_TEXT))
		return bc_fail(-EINVAL, "--%s needs a value: --%s %s", option->name, option->name,
			       option->value_name);
	return cli_option_set(option, value);
}

static int parse_long(char ***words)
{
	const char *word = **words + 2, *equals = strchr(word, '='), *best = NULL;
	struct cli_option *option;
	char name[WORD_MAX];

	bc_text_format(name, sizeof(name), "%.*s", (int)MIN(strcspn(word, "="), WORD_MAX - 1),
		       word);
	for (size_t i = 0; (option = option_at(i)); i++) {
		if (!strcmp(name, option->name) || (option->alias && !strcmp(name, option->alias)))
			return set_option(option, equals ? equals + 1 : NULL, words);
		consider(name, option->name, &best);
	}
	if (best)
		return bc_fail(-EINVAL, "unknown option --%s; did you mean --%s?", name, best);
	return bc_fail(-EINVAL, "unknown option --%s; see `bcryptsetup VERB --help`", name);
}

static int parse_letters(char ***words)
{
	/* cryptsetup's -h is --hash, but without a value it can only be a call for help. */
	if (!strcmp(**words, "-h") && !(*words)[1])
		return cli_option_set(&opt_help, NULL);

	for (const char *letter = **words + 1; *letter; letter++) {
		struct cli_option *option;
		size_t i = 0;

		do
			option = option_at(i++);
		while (option && option->letter != *letter);
		if (!option)
			return bc_fail(-EINVAL, "unknown option -%c; see `bcryptsetup VERB --help`",
				       *letter);
		if (option->kind != CLI_FLAG)
			return set_option(option, letter[1] ? letter + 1 : NULL, words);
		cli_option_set(option, NULL);
	}
	return 0;
}

static int check_call(const struct cli_verb *verb, const struct cli_call *call)
{
	const char *operands = verb->operands ? verb->operands : "";
	const struct cli_option *option;
	int least = 0, most = 0;

	for (size_t i = 0; (option = option_at(i)); i++)
		if (option->given && !cli_option_is_listed(cli_common_options, option) &&
		    !cli_option_is_listed(verb->options, option))
			return bc_fail(-EINVAL,
				       "%s does not take --%s; see `bcryptsetup %s --help`",
				       verb->name, option->name, verb->name);

	for (size_t i = 0; (option = option_at(i)); i++)
		if (option->relative && !(verb->grows && option == &opt_size))
			return bc_fail(-EINVAL,
				       "--%s %s: only `bcryptsetup resize --size` adds to a size; "
				       "leave the + out",
				       option->name, option->text);

	for (const char *word = operands; *word; word += strspn(word, " ")) {
		most++;
		least += *word != '[';
		word += strcspn(word, " ");
	}
	if (call->count < least || call->count > most)
		return bc_fail(-EINVAL, "too %s arguments; usage: bcryptsetup %s %s",
			       call->count < least ? "few" : "many", verb->name, operands);
	/* A script's unset variable must not read as a volume that is missing or closed. */
	for (int i = 0; i < call->count; i++)
		if (!call->operands[i][0])
			return bc_fail(-EINVAL, "an argument is empty; usage: bcryptsetup %s %s",
				       verb->name, operands);
	return 0;
}

/*
 * cryptsetup's bitlkOpen and its like, which are a verb and a --type; and its `create` and
 * `remove`.
 */
static int find_typed_verb(char **words, int count, const struct cli_verb **verb)
{
	const char *typed = words[0];
	static const char *const types[] = { "plain", "loopaes", "tcrypt", "bitlk", "fvault2" };
	static const char *const actions[][2] = { { "Open", "open" },
						  { "Close", "close" },
						  { "Dump", "dump" } };

	if (!strcmp(typed, "create")) {
		char *name = words[1];

		if (count != 3 && !opt_help.given)
			return bc_fail(-EINVAL, "usage: bcryptsetup create NAME DEV, which is "
						"`open --type plain DEV NAME`");
		if (count == 3) {
			words[1] = words[2];
			words[2] = name;
		}
		typed = "plainOpen";
	} else if (!strcmp(typed, "remove")) {
		typed = "plainClose";
	}

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		const char *action = bc_text_after(typed, types[i]);

		for (size_t j = 0; action && j < ARRAY_SIZE(actions); j++) {
			if (strcmp(action, actions[j][0]) != 0)
				continue;
			*verb = cli_verb_find(actions[j][1]);
			return cli_option_is_listed((*verb)->options, &opt_type) ?
				       cli_option_set(&opt_type, types[i]) :
				       0;
		}
	}
	return fail_verb(typed);
}

int cli_parse(int argc, char **argv, const struct cli_verb **verb, struct cli_call *call)
{
	bool options_ended = false;
	int count = 0, err = 0;

	*verb = NULL;
	for (char **words = argv + MIN(argc, 1); !err && *words; words++) {
		if (options_ended || (*words)[0] != '-' || !(*words)[1])
			argv[count++] = *words;
		else if (!strcmp(*words, "--"))
			options_ended = true;
		else
			err = (*words)[1] == '-' ? parse_long(&words) : parse_letters(&words);
	}
	if (err)
		return err;
	argv[count] = NULL;

	if (count && !strcmp(argv[0], "help")) {
		cli_option_set(&opt_help, NULL);
		argv++;
		count--;
	}
	if (!count)
		return opt_help.given || opt_version.given ?
			       0 :
			       bc_fail(-EINVAL, "no verb given; see `bcryptsetup --help`");
	*verb = cli_verb_find(argv[0]);
	err = *verb ? 0 : find_typed_verb(argv, count, verb);
	if (err)
		return err;
	*call = (struct cli_call){ .verb = argv[0], .operands = argv + 1, .count = count - 1 };
	return opt_help.given || opt_version.given ? 0 : check_call(*verb, call);
}
