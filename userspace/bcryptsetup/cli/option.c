// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/option.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/cipher/spec.h"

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

struct cli_option opt_json = { .name = "json", .help = "report in JSON" };
struct cli_option opt_force = {
	.name = "force",
	.help = "go on where a safety check would stop the command",
};
struct cli_option opt_header = {
	.name = "header",
	.kind = CLI_PATH,
	.value_name = "FILE",
	.help = "the header is in this file, apart from the data",
};
struct cli_option opt_type = {
	.name = "type",
	.letter = 'M',
	.kind = CLI_TEXT,
	.value_name = "TYPE",
	.choices = "bcrypt|luks|luks1|luks2|tcrypt|plain|bitlk|fvault2|loopaes",
	.help = "the volume's format",
};
struct cli_option opt_cipher = {
	.name = "cipher",
	.letter = 'c',
	.kind = CLI_TEXT,
	.value_name = "CIPHER",
	.text = BC_DEFAULT_CIPHER,
	.help = "cipher, mode and IV method (default " BC_DEFAULT_CIPHER ")",
};
struct cli_option opt_key_size = {
	.name = "key-size",
	.letter = 's',
	.kind = CLI_NUMBER,
	.value_name = "BITS",
	.max = 4096,
	.step = 8,
	.help = "size of the volume key",
};
struct cli_option opt_sector_size = {
	.name = "sector-size",
	.kind = CLI_NUMBER,
	.value_name = "BYTES",
	.choices = "512|1024|2048|4096",
	.number = BC_SECTOR,
	.help = "how much is encrypted as one unit (default 512)",
};
struct cli_option opt_size = {
	.name = "size",
	.letter = 'b',
	.kind = CLI_SIZE,
	.value_name = "SIZE",
	.min = BC_SECTOR,
	.help = "size of the cleartext: 512-byte sectors, or with K, M, G or T, as in 1.5G",
};
struct cli_option opt_offset = {
	.name = "offset",
	.letter = 'o',
	.kind = CLI_SIZE,
	.value_name = "SIZE",
	.help = "where the data starts on the device",
};
struct cli_option opt_label = {
	.name = "label",
	.kind = CLI_TEXT,
	.value_name = "TEXT",
	.help = "a name for the volume, readable without a key",
};
struct cli_option opt_uuid = {
	.name = "uuid",
	.kind = CLI_TEXT,
	.value_name = "UUID",
	.help = "use this UUID, not a random one",
};
struct cli_option opt_allow_discards = {
	.name = "allow-discards",
	.help = "pass discards down, which shows what space is unused",
};
struct cli_option opt_volume_key_file = {
	.name = "volume-key-file",
	.alias = "master-key-file",
	.kind = CLI_PATH,
	.value_name = "FILE",
	.help = "take the volume key itself from this file",
};

static bool is_choice(const char *choices, const char *value)
{
	for (;;) {
		size_t length = strcspn(choices, "|");

		if (length == strlen(value) && !memcmp(choices, value, length))
			return true;
		if (!choices[length])
			return false;
		choices += length + 1;
	}
}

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

static int add_path(struct cli_option *option, const char *value)
{
	if (option->given == CLI_OPTION_REPEATS_MAX)
		return bc_fail(-EINVAL, "--%s can be given %d times at most", option->name,
			       CLI_OPTION_REPEATS_MAX);
	if (!option->texts)
		option->texts = calloc(CLI_OPTION_REPEATS_MAX, sizeof(*option->texts));
	if (!option->texts)
		return bc_fail_memory();
	option->texts[option->given] = value;
	return 0;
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

int cli_option_set(struct cli_option *option, const char *value)
{
	int err = 0;

	if (option->kind == CLI_FLAG) {
		option->given++;
		return 0;
	}
	if (option->kind == CLI_PATHS)
		err = add_path(option, value);
	else if (option->given && strcmp(option->text, value) != 0)
		err = bc_fail(-EINVAL, "--%s is given twice with different values; keep one",
			      option->name);
	else if (option->choices && !is_choice(option->choices, value))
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
