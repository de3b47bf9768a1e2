// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/foreign/formats/secret.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/prompt.h"
#include "lib/base/error.h"
#include "lib/foreign/common.h"

/* libcryptsetup, which reads the line, has no time limit. */
static int wait_for_line(void)
{
	struct timespec limit = { .tv_sec = (time_t)MIN(opt_timeout.number, INT32_MAX) };
	struct pollfd ready = { .fd = STDIN_FILENO, .events = POLLIN };

	if (limit.tv_sec && !ppoll(&ready, 1, &limit, NULL))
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
		err = wait_for_line() ?:
					bc_foreign_line_read(secret, opt_keyfile_offset.number,
							     opt_keyfile_size.number);
		return cli_advise_file(err, &opt_key_file);
	}
	if (opt_keyfile_offset.given || opt_keyfile_size.given)
		return bc_fail(-EINVAL, "--keyfile-offset and --keyfile-size need --key-file");
	snprintf(prompt, sizeof(prompt), "Passphrase for %s: ", name);
	return cli_advise_file(cli_prompt_secret(prompt, opt_timeout.number, secret),
			       &opt_key_file);
}

int cli_foreign_check_one_secret(void)
{
	if (opt_key_file.given + !!opt_volume_key_file.given > 1)
		return bc_fail(-EINVAL, "give one --key-file or --volume-key-file, not several");
	return 0;
}
