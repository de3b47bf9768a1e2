// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/foreign/formats/secret.h"

#include <ctype.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/foreign/foreign.h"
#include "cli/prompt.h"
#include "cli/verb.h"
#include "cli/volume/command.h"
#include "cli/volume/unlock.h"
#include "base/error.h"
#include "lib/foreign/libcryptsetup.h"

#define SILENCE_MS 3000
#define FOR_TOKEN "to use the volume's token, end the input, as with </dev/null"

static int wait_for_input(void)
{
	struct timespec limit = { .tv_sec = (time_t)MIN(opt_timeout.number, INT32_MAX) };
	struct pollfd ready = { .fd = STDIN_FILENO, .events = POLLIN };

	if (!ppoll(&ready, 1, limit.tv_sec ? &limit : NULL, NULL))
		return bc_fail(-ETIMEDOUT, "no passphrase came in time; raise the timeout");
	return 0;
}

int cli_foreign_secret(struct bc_secret *secret, const char *key_file, const char *name)
{
	char prompt[BC_MESSAGE_MAX];
	int err;

	if (key_file) {
		err = cli_key_part_read(secret, key_file, &opt_keyfile_offset, &opt_keyfile_size);
		return err == -ENODATA && strcmp(key_file, "-") != 0 ? bc_secret_init(secret, 0) :
								       err;
	}
	if (!cli_interactive()) {
		/* libcryptsetup, which reads the line, has no time limit. */
		err = opt_timeout.number ? wait_for_input() : 0;
		if (!err)
			err = bc_foreign_line_read(secret, opt_keyfile_offset.number,
						   opt_keyfile_size.number);
		return cli_advise_file(err, &opt_key_file);
	}
	if (opt_keyfile_offset.given || opt_keyfile_size.given)
		return bc_fail(-EINVAL, "--keyfile-offset and --keyfile-size need --key-file");
	snprintf(prompt, sizeof(prompt), "Passphrase for %s: ", name);
	return cli_advise_file(cli_prompt_secret(prompt, opt_timeout.number, secret),
			       &opt_key_file);
}

/* After @line, which has lost its newline, was rejected. */
static void hint_at_line(const struct bc_secret *line)
{
	if (line->size && isspace(line->data[line->size - 1]))
		bc_warn("the passphrase ends with %s, and every byte counts; remove that if it is "
			"not part of it",
			isblank(line->data[line->size - 1]) ? "a blank" :
							      "a carriage return or an empty line");
}

static int try_command(cli_foreign_try_fn *try, void *context)
{
	struct bc_secret answer;
	int err = cli_key_command_run(&answer, opt_key_command.text, NULL);

	cli_secret_warn_unused("with --key-command");
	if (err)
		return err;
	err = try(&answer, context);
	/* Most programs end what they print with a newline, which may or may not be in the key. */
	if (err == -EKEYREJECTED && answer.size && answer.data[answer.size - 1] == '\n') {
		answer.size--;
		err = try(&answer, context);
	}
	if (err == -EKEYREJECTED)
		hint_at_line(&answer);
	bc_secret_clear(&answer);
	return err;
}

int cli_foreign_try_secrets(const char *name, cli_foreign_try_fn *try, void *context)
{
	unsigned int attempt = 0;
	int err;

	if (opt_key_command.given)
		return try_command(try, context);
	if (opt_key_file.given)
		cli_options_warn(CLI_OPTIONS(&opt_tries), "with --key-file");
	do {
		struct bc_secret secret = { 0 };

		err = cli_foreign_secret(&secret, opt_key_file.text, name) ?: try(&secret, context);
		if (err == -EKEYREJECTED && opt_key_file.given)
			cli_hint_at_key_file(secret, false);
		else if (err == -EKEYREJECTED && !cli_interactive())
			hint_at_line(&secret);
		bc_secret_clear(&secret);
	} while (cli_secret_retry(err, ++attempt));
	return err;
}

int cli_foreign_secret_is_piped(bool *piped)
{
	struct pollfd ready = { .fd = STDIN_FILENO, .events = POLLIN };
	int bytes = 0;

	*piped = false;
	if (cli_interactive())
		return 0;
	/* Nothing tells a slow gpg from an ssh that will never write. */
	if (!opt_timeout.number && !poll(&ready, 1, SILENCE_MS))
		bc_warn("waiting for a passphrase on standard input; " FOR_TOKEN);
	if (wait_for_input())
		return bc_fail(-ETIMEDOUT, "no passphrase came in time; " FOR_TOKEN);
	*piped = !ioctl(STDIN_FILENO, FIONREAD, &bytes) && bytes;
	return 0;
}

int cli_foreign_check_one_secret(void)
{
	const struct cli_option *const sources[] = { &opt_key_file, &opt_key_command,
						     &opt_volume_key_file, &opt_token_only };
	const struct cli_option *first = NULL;

	if (opt_key_file.given > 1)
		return bc_fail(-EINVAL, "give one --key-file, not several");
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		if (sources[i]->given && first)
			return bc_fail(-EINVAL, "--%s does not go with --%s; give one of them",
				       sources[i]->name, first->name);
		first = sources[i]->given ? sources[i] : first;
	}
	return 0;
}
