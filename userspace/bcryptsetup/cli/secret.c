// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/secret.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "cli/output.h"
#include "cli/prompt.h"
#include "cli/verb.h"
#include "base/error.h"
#include "lib/codec/bytes.h"
#include "lib/crypto/credential.h"
#include "lib/crypto/secret_sharing.h"
#include "lib/crypto/key_search.h"

struct cli_option opt_key_file = {
	.name = "key-file",
	.letter = 'd',
	.kind = CLI_PATHS,
	.value_name = "FILE",
	.help = "the secret is this file's exact bytes; - is standard input",
};
struct cli_option opt_keyfile_offset = {
	.name = "keyfile-offset",
	.kind = CLI_NUMBER,
	.value_name = "BYTES",
	.max = INT64_MAX,
	.help = "skip this much of the key file",
};
struct cli_option opt_keyfile_size = {
	.name = "keyfile-size",
	.letter = 'l',
	.kind = CLI_NUMBER,
	.value_name = "BYTES",
	.max = BC_FACTOR_MAX,
	.help = "take this much of the key file",
};
struct cli_option opt_key_slot = {
	.name = "key-slot",
	.letter = 'S',
	.kind = CLI_NUMBER,
	.value_name = "N",
	.max = BC_SLOTS - 1,
	.help = "the slot that the key is in, or that a new key goes to",
};
struct cli_option opt_tries = {
	.name = "tries",
	.letter = 'T',
	.kind = CLI_NUMBER,
	.value_name = "COUNT",
	.number = 3,
	.help = "how often a terminal is asked (default 3; 0 for no limit)",
};
struct cli_option opt_timeout = {
	.name = "timeout",
	.letter = 't',
	.kind = CLI_DURATION,
	.value_name = "TIME",
	.help = "give up if no secret comes within this time",
};

/* `attach` has none of these options. It sets one try, and does its own counting. */
static bool is_attaching(void)
{
	return opt_tries.number == 1 && !opt_tries.given;
}

int cli_advise_file(int err, const struct cli_option *file)
{
	if (err != -ENODATA && err != -EMSGSIZE)
		return err;
	if (is_attaching())
		return bc_fail(err, "%s, or name a key file in the volume's line",
			       bc_error_message());
	return bc_fail(err, "%s, or use --%s", bc_error_message(), file->name);
}

int cli_passphrase_read(struct bc_secret *secret, const char *prompt, const char *name)
{
	char question[BC_MESSAGE_MAX];
	int err;

	*secret = (struct bc_secret){ 0 };
	snprintf(question, sizeof(question), "%s for %s: ", prompt, name);
	err = cli_prompt_secret(question, opt_timeout.number, secret);
	if (err || secret->size)
		return err;
	bc_secret_clear(secret);
	return bc_fail(-ENOKEY, "the passphrase is empty, and an empty one is refused");
}

int cli_secret_read(struct bc_secret *secret, const char *prompt, const char *name)
{
	*secret = (struct bc_secret){ 0 };
	if (opt_key_file.given > 1)
		return bc_fail(-EINVAL,
			       "--key-file is given more than once, which only a tcrypt volume "
			       "takes; keep one");
	if (opt_key_file.given)
		return cli_key_part_read(secret, opt_key_file.text, &opt_keyfile_offset,
					 &opt_keyfile_size);
	if (opt_keyfile_offset.given || opt_keyfile_size.given)
		return bc_fail(-EINVAL, "--keyfile-offset and --keyfile-size need --key-file");
	return cli_advise_file(cli_passphrase_read(secret, prompt, name), &opt_key_file);
}

void cli_hint_at_keyboard(int err)
{
	if (err == -EKEYREJECTED && cli_interactive())
		bc_warn("check Caps Lock and the keyboard layout, which may not be the one that the "
			"passphrase was set with");
}

bool cli_secret_ask_again(int err, unsigned int attempt)
{
	if (!cli_interactive())
		return false;
	if (!opt_tries.number || attempt < opt_tries.number) {
		cli_note("%s", bc_error_message());
		return true;
	}
	if (!is_attaching())
		cli_hint_at_keyboard(err);
	return false;
}

bool cli_secret_retry(int err, unsigned int attempt)
{
	return (err == -EKEYREJECTED || err == -ENOKEY) && !opt_key_file.given &&
	       cli_secret_ask_again(err, attempt);
}

void cli_hint_at_key_file(struct bc_secret secret, bool ours)
{
	const char *path = opt_key_file.text;

	if (!opt_key_file.given || !secret.size)
		return;
	if (!strcmp(path, "-"))
		path = "standard input";
	if (bc_sheet_holds(secret, &bc_share_form)) {
		bc_warn("%s holds a share, not a key; %s", path,
			ours ? "give it with --share-file" : "it is for a bcrypt volume");
		return;
	}
	if (ours && bc_sheet_holds(secret, &bc_recovery_form))
		return;
	if (bc_is_utf16(secret.data, secret.size)) {
		bc_warn("%s is UTF-16; if it holds a passphrase, save it as UTF-8", path);
		return;
	}
	/* Our own volumes have been tried without a byte order mark and one line ending. */
	if (ours)
		secret = bc_secret_trimmed(secret);
	if (!secret.size || secret.size > BC_PASSPHRASE_MAX ||
	    !bc_is_utf8(secret.data, secret.size))
		return;
	if (isspace(secret.data[secret.size - 1]))
		bc_warn("%s has %s, and every byte of a key file counts; remove that if it is not "
			"part of the key",
			path,
			isblank(secret.data[secret.size - 1]) ? "trailing blanks" :
			ours				      ? "more than one trailing newline" :
								"a trailing newline");
	else if (isspace(secret.data[0]) || bc_secret_trimmed(secret).data != secret.data)
		bc_warn("%s starts with a blank or a byte order mark, and every byte of a key file "
			"counts; remove that if it is not part of the key",
			path);
}

void cli_secret_warn_unused(const char *when)
{
	cli_options_warn(CLI_OPTIONS(&opt_keyfile_offset, &opt_keyfile_size, &opt_tries), when);
}
