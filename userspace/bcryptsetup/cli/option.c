// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/option.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

struct cli_option opt_batch = {
	.name = "batch-mode",
	.letter = 'q',
	.help = "ask for no confirmation",
};
struct cli_option opt_verbose = {
	.name = "verbose",
	.letter = 'v',
	.help = "say so when the command has succeeded",
};
struct cli_option opt_help = { .name = "help", .letter = '?', .help = "show the help" };
struct cli_option opt_version = { .name = "version", .letter = 'V', .help = "show the version" };

struct cli_option opt_json = { .name = "json", .help = "report, and fail, in JSON" };
struct cli_option opt_debug = { .name = "debug", .help = "log each step, but no secret" };

static int set_number(struct cli_option *option, const char *value)
{
	const char *expected = "a whole number", *unit = "";
	int err;

	if (option->kind == CLI_SIZE) {
		option->relative = value[0] == '+';
		err = bc_parse_size(value + option->relative, &option->number);
		expected = "a count of 512-byte sectors, or a size such as 500M or 1.5G";
		unit = " bytes";
	} else if (option->kind == CLI_DURATION) {
		err = bc_parse_duration(value, &option->number);
		expected = "seconds, or a time such as 15m or 8h";
		unit = " seconds";
	} else {
		err = bc_parse_number(value, &option->number);
	}
	if (err == -EINVAL)
		return bc_fail(-EINVAL, "--%s takes %s, not \"%s\"", option->name, expected, value);
	if (err || (option->max && option->number > option->max))
		return bc_fail(-EINVAL, "--%s %s is too large; the most is %" PRIu64 "%s",
			       option->name, value, option->max ? option->max : INT64_MAX, unit);
	if (option->number < option->min)
		return bc_fail(-EINVAL, "--%s %s is too small; the least is %" PRIu64 "%s",
			       option->name, value, option->min, unit);
	if (option->step && option->number % option->step)
		return bc_fail(-EINVAL, "--%s takes a multiple of %" PRIu64 ", not %s",
			       option->name, option->step, value);
	return 0;
}

static int add_repeat(struct cli_option *option, const char *value)
{
	if (option->given == CLI_OPTION_REPEATS_MAX)
		return bc_fail(-EINVAL, "--%s can be given %d times at most", option->name,
			       CLI_OPTION_REPEATS_MAX);
	if (!option->texts)
		option->texts = calloc(CLI_OPTION_REPEATS_MAX + 1, sizeof(*option->texts));
	if (!option->texts)
		return bc_fail_memory();
	option->texts[option->given] = value;
	return 0;
}

int cli_option_set_if_any(struct cli_option *option, const char *value)
{
	return value ? cli_option_set(option, value) : 0;
}

void cli_option_forget(struct cli_option *option)
{
	option->given = 0;
	option->text = NULL;
	option->number = 0;
}

bool cli_option_is_listed(struct cli_option *const *list, const struct cli_option *option)
{
	while (list && *list && *list != option)
		list++;
	return list && *list;
}

int cli_options_refuse(struct cli_option *const *list, const char *when)
{
	for (; *list; list++)
		if ((*list)->given)
			return bc_fail(-EINVAL, "--%s does not apply %s; leave it out",
				       (*list)->name, when);
	return 0;
}

void cli_options_warn(struct cli_option *const *list, const char *when)
{
	for (; *list; list++)
		if ((*list)->given)
			bc_warn("--%s has no effect %s", (*list)->name, when);
}

int cli_parse_boolean(const char *text)
{
	if (text && bc_text_is_choice("yes|true|on|1", text))
		return 1;
	return text && bc_text_is_choice("no|false|off|0", text) ? 0 : -1;
}

static int set_flag(struct cli_option *option, const char *value)
{
	int wanted = value ? cli_parse_boolean(value) : 1;

	if (wanted < 0)
		return bc_fail(-EINVAL, "--%s takes yes or no, not \"%s\"", option->name, value);
	if (option->given && option->number != (uint64_t)wanted)
		return bc_fail(-EINVAL, "--%s is given twice with different values; keep one",
			       option->name);
	option->number = wanted;
	option->given++;
	return 0;
}

int cli_option_set(struct cli_option *option, const char *value)
{
	int err = 0;

	if (option->kind == CLI_FLAG)
		return set_flag(option, option->negatable ? value : NULL);
	if (cli_option_repeats(option))
		err = add_repeat(option, value);
	else if (option->given && strcmp(option->text, value) != 0)
		err = bc_fail(-EINVAL, "--%s is given twice with different values; keep one",
			      option->name);
	else if (option->choices && !bc_text_is_choice(option->choices, value))
		err = bc_fail(-EINVAL, "--%s takes %s, not \"%s\"", option->name, option->choices,
			      value);
	else if (option->kind != CLI_TEXT && option->kind != CLI_PATH)
		err = set_number(option, value);
	if (err)
		return err;
	option->text = value;
	option->given++;
	return 0;
}
