// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/keys/passphrase.h"

#include <ctype.h>
#include <string.h>

#include "lib/codec/bytes.h"
#include "lib/crypto/key_search.h"
#include "lib/crypto/secret_sharing.h"
#include "lib/keys/ask.h"
#include "lib/keys/key_file.h"
#include "lib/keys/shares.h"

void bc_passphrase_hint_at_file(const struct bcs_key *key, struct bc_secret secret, bool ours)
{
	const char *path = key->params.key_file;

	if (!path || !secret.size)
		return;
	if (!strcmp(path, "-"))
		path = "standard input";
	if (bc_sheet_holds(secret, &bc_share_form)) {
		bc_warn("%s holds a share, not a key; %s", path,
			ours ? bc_words("give it with {share_files}") :
			       "it is for a bcrypt volume");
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

int bc_passphrase_read(struct bc_unlocking *unlocking, const char *what, struct bc_secret *secret)
{
	struct bcs_key *key = unlocking->key;
	const struct bcs_key_params *params = &key->params;

	if (unlocking->given.size)
		return bc_secret_copy(secret, unlocking->given.data, unlocking->given.size);
	if (params->key_file)
		return bc_key_part_read(key, secret, "{key_file_size}");
	if (params->key_file_offset || params->key_file_size)
		return bc_fail(-EINVAL, "{key_file_offset} and {key_file_size} need {key_file}");
	if (params->secret)
		return bc_secret_copy(secret, params->secret, params->secret_size);
	return bc_ask_advise_file(key,
				  bc_ask_passphrase(key, BCS_ASK_PASSPHRASE, what,
						    unlocking->volume->device->path, secret),
				  "{key_file}");
}

/* What is not a key file may be a passphrase, a recovery key, or shares. */
static int try_once(struct bc_unlocking *unlocking)
{
	const struct bcs_key_params *params = &unlocking->key->params;
	enum bc_keytext_match share = BC_KEYTEXT_OTHER;
	struct bc_secret secret = { 0 };
	int err = bc_passphrase_read(unlocking, unlocking->prompt ?: "Passphrase", &secret);

	if (err)
		return err;
	if (!params->key_file && !params->secret_is_binary && !unlocking->factor.size)
		share = bc_share_match(secret);
	if (share != BC_KEYTEXT_GOOD)
		err = bc_keys_try_secret(unlocking, &secret);
	/* In memory there may be several, a line each. */
	if (err == -EKEYREJECTED && params->secret && secret.size <= BC_SHEET_MAX &&
	    bc_sheet_holds(secret, &bc_share_form))
		share = BC_KEYTEXT_GOOD;
	if (share == BC_KEYTEXT_GOOD || (share == BC_KEYTEXT_MISTYPED && err == -EKEYREJECTED))
		err = bc_shares_unlock(unlocking, &secret);
	if (err == -EKEYREJECTED)
		bc_passphrase_hint_at_file(unlocking->key, secret, true);
	if (!err && unlocking->kept_secret)
		err = bc_secret_copy(unlocking->kept_secret, secret.data, secret.size);
	bc_secret_clear(&secret);
	return err;
}

static bool is_offered(const struct bcs_key_params *params)
{
	(void)params;
	return true;
}

static int unlock(struct bc_unlocking *unlocking)
{
	struct bcs_key *key = unlocking->key;
	unsigned int used = 0;
	int err;

	bc_ignore_setting(key->params.key_file && key->params.tries && !key->at_boot, "{tries}",
			  "with {key_file}");
	do
		err = try_once(unlocking);
	while (bc_ask_retry(key, err, &used));
	return err;
}

int bc_passphrase_read_new(struct bcs_key *key, struct bc_secret *secret, const char *name)
{
	const struct bcs_key_params *params = &key->params;

	if (params->key_file)
		return bc_key_part_read(key, secret, "{new_key.key_file_size}");
	if (params->secret)
		return bc_secret_copy(secret, params->secret, params->secret_size);
	return bc_ask_advise_file(key, bc_ask_new(key, BCS_ASK_NEW_PASSPHRASE, name, secret),
				  "{new_key.key_file}");
}

static void warn_of_newline(const struct bc_secret *secret, const char *path)
{
	if (secret->data[secret->size - 1] == '\n' && secret->size <= BC_PASSPHRASE_MAX &&
	    bc_is_utf8(secret->data, secret->size) && !memchr(secret->data, 0, secret->size))
		bc_warn("the key file %s ends in a newline, which is part of the key, so typing "
			"its text will not unlock the volume",
			path);
}

static bool is_short(const struct bc_secret *passphrase)
{
	size_t characters = 0;

	for (size_t i = 0; i < passphrase->size; i++)
		characters += (passphrase->data[i] & 0xc0) != 0x80;
	return characters < BC_SHORT_PASSPHRASE;
}

enum bc_secret_form bc_passphrase_form(const struct bcs_key *key)
{
	return key->params.key_file || key->params.secret_is_binary ? BC_SECRET_FILE :
								      BC_SECRET_TEXT;
}

int bc_passphrase_read_enrolled(struct bc_enrolment *enrolment, struct bc_secret *secret)
{
	struct bcs_key *source = enrolment->source;
	int err = bc_passphrase_read_new(source, secret, enrolment->name);

	if (!err && source->params.key_file)
		warn_of_newline(secret, source->params.key_file);
	if (err || bc_passphrase_form(source) != BC_SECRET_TEXT)
		return err;
	/* The prompt would take it for the first of several, and never try it alone. */
	if (bc_share_match(*secret) == BC_KEYTEXT_GOOD)
		return bc_fail(
			-EINVAL,
			"that is a share, which cannot be a passphrase as well; choose another");
	if (secret->size > BCS_PASSPHRASE_MAX)
		return bc_key_line_check(secret);
	enrolment->is_short =
		is_short(secret) && enrolment->key.description.kind == BC_KEY_PASSPHRASE;
	return 0;
}

static bool is_wanted(const struct bc_enrolment *enrolment)
{
	(void)enrolment;
	return true;
}

static int make(struct bc_enrolment *enrolment)
{
	enrolment->key.description.kind = enrolment->factor_source->params.factor_file ?
						  BC_KEY_TWO_FACTOR :
						  BC_KEY_PASSPHRASE;
	return bc_enrolment_take_secret(enrolment, bc_passphrase_read_enrolled,
					bc_passphrase_form(enrolment->source));
}

const struct bc_key_methods bc_passphrase_methods = { is_offered, unlock, is_wanted, make };
