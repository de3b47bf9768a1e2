// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/formats/foreign_secret.h"

#include <ctype.h>
#include <string.h>

#include "lib/foreign/libcryptsetup.h"
#include "lib/keys/ask.h"
#include "lib/keys/command.h"
#include "lib/keys/key_file.h"
#include "lib/keys/passphrase.h"

int bc_foreign_secret(struct bcs_key *key, struct bc_secret *secret, const char *key_file,
		      const char *name)
{
	const struct bcs_key_params *params = &key->params;
	int err;

	if (params->secret)
		return bc_secret_copy(secret, params->secret, params->secret_size);
	if (key_file) {
		err = key_file == params->key_file ?
			      bc_key_part_read(key, secret, "{key_file_size}") :
			      bc_key_file_read(key, secret, key_file, 0, 0);
		return err == -ENODATA && strcmp(key_file, "-") != 0 ? bc_secret_init(secret, 0) :
								       err;
	}
	if (bc_ask_is_piped()) {
		/* libcryptsetup, which reads the line, has no time limit. */
		err = params->timeout ? bc_ask_await_input(key) : 0;
		if (!err)
			err = bc_foreign_line_read(secret, params->key_file_offset,
						   params->key_file_size);
	} else if (params->key_file_offset || params->key_file_size) {
		err = bc_fail(-EINVAL, "{key_file_offset} and {key_file_size} need {key_file}");
	} else {
		err = bc_ask(key, BCS_ASK_PASSPHRASE, "Passphrase", name, secret);
	}
	return bc_ask_advise_file(key, err, "{key_file}");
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

static int try_command(struct bc_source *source, bc_foreign_try_fn *try, const void *header)
{
	struct bc_secret answer;
	int err = bc_key_command_run(source->request->key, &answer, NULL);

	bc_key_ignore_reading(source->request->key, "with {key_command}");
	if (err)
		return err;
	err = try(source, header, &answer);
	/* Most programs end what they print with a newline, which may or may not be in the key. */
	if (err == -EKEYREJECTED && answer.size && answer.data[answer.size - 1] == '\n') {
		answer.size--;
		err = try(source, header, &answer);
	}
	if (err == -EKEYREJECTED)
		hint_at_line(&answer);
	bc_secret_clear(&answer);
	return err;
}

int bc_foreign_try_secrets(struct bc_source *source, bc_foreign_try_fn *try, const void *header)
{
	struct bcs_key *key = source->request->key;
	const char *file = key->params.key_file;
	unsigned int used = 0;
	int err;

	if (key->params.key_command)
		return try_command(source, try, header);
	bc_ignore_setting(file && key->params.tries && !key->at_boot, "{tries}", "with {key_file}");
	do {
		struct bc_secret secret = { 0 };

		err = bc_foreign_secret(key, &secret, file, source->data->path) ?:
			      try(source, header, &secret);
		if (err == -EKEYREJECTED && file)
			bc_passphrase_hint_at_file(key, secret, false);
		else if (err == -EKEYREJECTED && !bc_ask_is_interactive())
			hint_at_line(&secret);
		bc_secret_clear(&secret);
	} while (bc_ask_retry(key, err, &used));
	return err;
}
