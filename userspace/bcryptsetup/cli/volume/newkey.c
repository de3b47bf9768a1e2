// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/volume/newkey.h"

#include <string.h>

#include <openssl/crypto.h>

#include "cli/prompt.h"
#include "cli/verb.h"
#include "cli/volume/command.h"
#include "cli/volume/unlock.h"
#include "base/error.h"
#include "base/text.h"
#include "lib/codec/bytes.h"
#include "lib/crypto/secret_sharing.h"

struct cli_option opt_pbkdf = {
	.name = "pbkdf",
	.kind = CLI_TEXT,
	.value_name = "KDF",
	.choices = "pbkdf2|argon2id",
	.help = "how the new key is derived (default pbkdf2)",
};
struct cli_option opt_iter_time = {
	.name = "iter-time",
	.letter = 'i',
	.kind = CLI_NUMBER,
	.value_name = "MS",
	.min = 1,
	.max = 600000,
	.help = "how long that should take, in milliseconds (default 2000)",
};
struct cli_option opt_pbkdf_iterations = {
	.name = "pbkdf-force-iterations",
	.kind = CLI_NUMBER,
	.value_name = "COUNT",
	.min = 1,
	.max = BC_KDF_WORK_MAX,
	.help = "use this many iterations, with no timing and no floor",
};
struct cli_option opt_pbkdf_memory = {
	.name = "pbkdf-memory",
	.kind = CLI_NUMBER,
	.value_name = "KIB",
	.min = 8,
	.max = BC_ARGON2_MEMORY_MAX,
	.help = "Argon2id's memory (default up to 1 GiB)",
};
struct cli_option opt_pbkdf_parallel = {
	.name = "pbkdf-parallel",
	.kind = CLI_NUMBER,
	.value_name = "LANES",
	.min = 1,
	.max = BC_ARGON2_LANES_MAX,
	.help = "Argon2id's lanes (default up to 4)",
};
struct cli_option opt_key_label = {
	.name = "key-label",
	.kind = CLI_TEXT,
	.value_name = "TEXT",
	.help = "a name for the new key, which only key holders can read",
};
struct cli_option opt_verify_passphrase = {
	.name = "verify-passphrase",
	.letter = 'y',
	.help = "ask twice at a terminal, as is always done",
};
struct cli_option opt_new_keyfile = {
	.name = "new-keyfile",
	.alias = "new-key-file",
	.kind = CLI_PATH,
	.value_name = "FILE",
	.help = "the new secret is this file's exact bytes",
};
struct cli_option opt_new_keyfile_offset = {
	.name = "new-keyfile-offset",
	.kind = CLI_NUMBER,
	.value_name = "BYTES",
	.max = INT64_MAX,
	.help = "skip this much of the new key file",
};
struct cli_option opt_new_keyfile_size = {
	.name = "new-keyfile-size",
	.kind = CLI_NUMBER,
	.value_name = "BYTES",
	.max = BC_FACTOR_MAX,
	.help = "take this much of the new key file",
};
struct cli_option opt_new_factor_file = {
	.name = "new-factor-file",
	.kind = CLI_PATH,
	.value_name = "FILE",
	.help = "the new key takes this file as well as its passphrase",
};
struct cli_option opt_new_key_command = {
	.name = "new-key-command",
	.kind = CLI_PATH,
	.value_name = "PROGRAM",
	.help = "the new secret is this program's answer to a challenge",
};

/* The options that can name a secret: one set for a volume's first key, one for later keys. */
struct source {
	const struct cli_option *file, *offset, *size, *factor, *command;
};

int cli_new_key_prepare(struct bc_new_key *key)
{
	const char *label = opt_key_label.text ?: "";
	int err;

	*key = (struct bc_new_key){
		.kdf = { .milliseconds = (uint32_t)opt_iter_time.number,
			 .iterations = (uint32_t)opt_pbkdf_iterations.number,
			 .memory_kib = (uint32_t)opt_pbkdf_memory.number,
			 .lanes = (uint32_t)opt_pbkdf_parallel.number },
		.slot = BC_ANY_SLOT,
	};
	if (opt_pbkdf.given)
		key->kdf.algorithm =
			strcmp(opt_pbkdf.text, "pbkdf2") != 0 ? BC_KDF_ARGON2ID : BC_KDF_PBKDF2;
	bc_text_copy(key->description.label, sizeof(key->description.label), label);
	err = bc_label_check(label) ?: bc_kdf_check(&key->kdf);
	return err ?: bc_random(key->challenge, sizeof(key->challenge));
}

static int ask_once_more(const struct bc_secret *passphrase, const char *name)
{
	struct bc_secret again;
	int err = cli_passphrase_read(&again, "The same passphrase again", name);

	if (!err && (again.size != passphrase->size ||
		     CRYPTO_memcmp(again.data, passphrase->data, again.size)))
		err = bc_fail(-EKEYREJECTED, "the passphrases do not match; nothing was changed");
	bc_secret_clear(&again);
	return err;
}

static int ask_twice(struct bc_secret *passphrase, const char *name, const struct cli_option *file)
{
	int err = cli_passphrase_read(passphrase, "New passphrase", name);

	if (err == -ENODATA)
		err = bc_fail(err, "%s needs a new passphrase: %s", name, bc_error_message());
	if (!err && cli_interactive())
		err = ask_once_more(passphrase, name);
	return cli_advise_file(err, file);
}

int cli_new_passphrase_read(struct bc_secret *passphrase, const char *name)
{
	cli_options_warn(CLI_OPTIONS(&opt_new_keyfile_offset, &opt_new_keyfile_size),
			 "without --new-keyfile");
	return ask_twice(passphrase, name, &opt_new_keyfile);
}

static int ask(struct bc_secret *passphrase, const char *name, const struct cli_option *file)
{
	int err = ask_twice(passphrase, name, file);

	/* The prompt would take it for the first of several, and never try it alone. */
	if (!err && bc_share_match(*passphrase) == BC_KEYTEXT_GOOD)
		return bc_fail(
			-EINVAL,
			"that is a share, which cannot be a passphrase as well; choose another");
	return err;
}

static void warn_of_newline(const struct bc_secret *secret, const char *path)
{
	if (secret->data[secret->size - 1] == '\n' && secret->size <= BC_PASSPHRASE_MAX &&
	    bc_is_utf8(secret->data, secret->size) && !memchr(secret->data, 0, secret->size))
		bc_warn("the key file %s ends in a newline, which is part of the key, so typing its "
			"text will not unlock the volume",
			path);
}

static int read_secret(struct bc_secret *secret, const struct source *source,
		       const struct bc_new_key *key, const char *name)
{
	int err;

	if (source->file->given > 1 && source->file->kind == CLI_PATHS)
		return bc_fail(-EINVAL, "a key has one key file; for a second factor, use --%s",
			       source->factor->name);
	if (source->file->given && source->command->given)
		return bc_fail(-EINVAL, "give --%s or --%s, not both", source->file->name,
			       source->command->name);
	if (!source->file->given && (source->offset->given || source->size->given))
		return bc_fail(-EINVAL, "--%s and --%s need --%s", source->offset->name,
			       source->size->name, source->file->name);
	if (source->file->given || source->command->given)
		cli_options_warn(CLI_OPTIONS(&opt_verify_passphrase), "on a key that is not typed");
	if (source->command->given)
		return cli_key_command_run(secret, source->command->text, key->challenge);
	if (!source->file->given)
		return ask(secret, name, source->file);
	err = cli_key_part_read(secret, source->file->text, source->offset, source->size);
	if (!err)
		warn_of_newline(secret, source->file->text);
	return err;
}

/* A program that answers differently each time would make a key that nobody has. */
static int check_repeatable(const struct bc_secret *answer, const struct source *source,
			    const struct bc_new_key *key)
{
	struct bc_secret again;
	int err = cli_key_command_run(&again, source->command->text, key->challenge);

	if (!err &&
	    (again.size != answer->size || CRYPTO_memcmp(again.data, answer->data, again.size)))
		err = bc_fail(
			-EINVAL,
			"the key command %s gave two different answers to one challenge, so it "
			"could never unlock the volume",
			source->command->text);
	bc_secret_clear(&again);
	return err;
}

static int read_key(struct bc_new_key *key, const struct source *source, const char *name)
{
	struct bc_secret secret = { 0 }, factor = { 0 };
	int err = 0;

	key->description.kind = source->command->given ? BC_KEY_COMMAND :
				source->factor->given  ? BC_KEY_TWO_FACTOR :
							 BC_KEY_PASSPHRASE;
	if (source->factor->given)
		err = cli_factor_read(&factor, source->factor->text);
	if (!err)
		err = read_secret(&secret, source, key, name);
	if (!err && source->command->given)
		err = check_repeatable(&secret, source, key);
	if (!err)
		err = bc_credential_new(&key->credential, &secret,
					source->file->given ? BC_SECRET_FILE : BC_SECRET_TEXT,
					factor.size ? &factor : NULL);
	if (!err && key->credential->to_enrol < 0)
		err = bc_fail(-EINVAL, "the new secret is empty, and an empty one is refused");
	bc_secret_clear(&secret);
	bc_secret_clear(&factor);
	return err;
}

int cli_new_key_read(struct bc_new_key *key, const char *name)
{
	static const struct source source = { &opt_new_keyfile, &opt_new_keyfile_offset,
					      &opt_new_keyfile_size, &opt_new_factor_file,
					      &opt_new_key_command };

	return read_key(key, &source, name);
}

int cli_first_key_read(struct bc_new_key *key, const char *name)
{
	static const struct source source = { &opt_key_file, &opt_keyfile_offset, &opt_keyfile_size,
					      &opt_factor_file, &opt_key_command };

	return read_key(key, &source, name);
}
