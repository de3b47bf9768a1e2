// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/volume/unlock.h"

#include <stdio.h>
#include <string.h>

#include "cli/verb.h"
#include "cli/volume/command.h"
#include "cli/volume/volume_key.h"
#include "base/text.h"
#include "base/error.h"
#include "lib/crypto/key_search.h"

/* Each costs a KDF. */
#define RECOVERY_KEYS_MAX 16

struct cli_option opt_factor_file = {
	.name = "factor-file",
	.kind = CLI_PATH,
	.value_name = "FILE",
	.help = "the key takes this file as well as the passphrase",
};
struct cli_option opt_key_command = {
	.name = "key-command",
	.kind = CLI_PATH,
	.value_name = "PROGRAM",
	.help = "this program prints the secret; it can read the volume's challenge, if any",
};

struct session {
	struct bc_volume *volume;
	struct cli_unlocking *how;
	struct bc_secret factor;
};

bool cli_key_given(void)
{
	return opt_key_file.given || opt_key_command.given || opt_share_file.given ||
	       opt_factor_file.given || opt_volume_key_file.given;
}

static int try_credential(const struct session *session)
{
	struct cli_unlocking *how = session->how;
	int slot = opt_key_slot.given && !how->any_slot ? (int)opt_key_slot.number : BC_ANY_SLOT;
	int err = bc_volume_unlock(session->volume, how->credential, slot);

	if (err) {
		bc_secret_free(how->credential);
		how->credential = NULL;
	}
	return err;
}

static int try_generated(const uint8_t *secret, void *context)
{
	const struct session *session = context;
	int err = bc_credential_new(&session->how->credential,
				    &(struct bc_secret){ (uint8_t *)secret, BC_GENERATED_SIZE },
				    BC_SECRET_GENERATED, NULL);

	return err ?: try_credential(session);
}

/* Recovery keys among other text, which as a whole has failed with @err. */
static int try_sheet(struct session *session, struct bc_secret text, int err)
{
	uint8_t key[BC_GENERATED_SIZE];
	unsigned int tried = 0, mistyped_line = 0;
	enum bc_keytext_match match;
	struct bc_sheet sheet = { 0 };

	if (bc_keytext_read(&bc_recovery_form, key, text.data, text.size) != BC_KEYTEXT_GOOD &&
	    !bc_sheet_open(&sheet, text)) {
		while (err && tried < RECOVERY_KEYS_MAX &&
		       (match = bc_sheet_next(&sheet, &bc_recovery_form, key))) {
			if (match == BC_KEYTEXT_MISTYPED) {
				mistyped_line = sheet.line;
				continue;
			}
			err = try_generated(key, session);
			tried++;
		}
	}
	explicit_bzero(key, sizeof(key));
	bc_sheet_close(&sheet);
	if (err && mistyped_line && bc_failed_as(BCS_WRONG_SECRET))
		return bc_fail_as(BCS_MISTYPED_RECOVERY_KEY,
				  "%s: the recovery key on line %u has a typo; compare it with the "
				  "original",
				  session->volume->device->path, mistyped_line);
	return err;
}

static int try_secret(struct session *session, const struct bc_secret *secret)
{
	const struct bc_secret *factor = session->factor.size ? &session->factor : NULL;
	int err = bc_credential_new(&session->how->credential, secret, BC_SECRET_FILE, factor) ?:
			  try_credential(session);

	return err && !factor && secret->size <= BC_SHEET_MAX ? try_sheet(session, *secret, err) :
								err;
}

static int try_shares(struct session *session, const struct bc_secret *typed)
{
	return cli_shares_unlock(session->volume, typed, try_generated, session);
}

/* An answer to another band's challenge is merely wrong, which must not hide a better reason. */
static int try_command(struct session *session)
{
	const uint8_t *challenges[BC_EXAMINED_MAX];
	unsigned int count = bc_volume_challenges(session->volume, challenges);
	char reason[BC_MESSAGE_MAX];
	int err = -EKEYREJECTED, first = 0;
	bool answered = true;

	for (unsigned int i = 0; answered && i < count; i++) {
		struct bc_secret answer;

		err = cli_key_command_run(&answer, opt_key_command.text, challenges[i]);
		answered = !err;
		if (answered)
			err = try_secret(session, &answer);
		bc_secret_clear(&answer);
		if (!err)
			return 0;
		if (!first && !bc_failed_as(BCS_WRONG_SECRET)) {
			first = err;
			bc_text_copy(reason, sizeof(reason), bc_error_message());
		}
	}
	return first ? bc_fail(first, "%s", reason) : err;
}

/* A key file, or a line: a passphrase, a recovery key, or the first of some shares. */
static int try_entry(struct session *session)
{
	enum bc_keytext_match share = BC_KEYTEXT_OTHER;
	struct bc_secret secret;
	int err = cli_secret_read(&secret, session->how->prompt ?: "Passphrase",
				  session->volume->device->path);

	if (err)
		return err;
	if (!opt_key_file.given && !session->factor.size)
		share = bc_share_match(secret);
	if (share != BC_KEYTEXT_GOOD)
		err = try_secret(session, &secret);
	if (share == BC_KEYTEXT_GOOD || (share == BC_KEYTEXT_MISTYPED && err == -EKEYREJECTED))
		err = try_shares(session, &secret);
	if (err == -EKEYREJECTED)
		cli_hint_at_key_file(secret, true);
	bc_secret_clear(&secret);
	return err;
}

static int try_until_done(struct session *session)
{
	if (opt_volume_key_file.given)
		return cli_unlock_by_volume_key(session->volume, session->how);
	if (opt_share_file.given)
		return try_shares(session, NULL);
	if (opt_key_command.given)
		return try_command(session);
	for (unsigned int attempt = 1;; attempt++) {
		int err = try_entry(session);

		if (!cli_secret_retry(err, attempt))
			return err;
	}
}

static int check_sources(const struct cli_unlocking *how)
{
	const struct cli_option *const sources[] = { &opt_key_file, &opt_key_command,
						     &opt_share_file, &opt_volume_key_file };
	const struct cli_option *source = NULL;
	char when[32];

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		if (!sources[i]->given)
			continue;
		if (source)
			return bc_fail(-EINVAL, "give one of --%s and --%s, not both", source->name,
				       sources[i]->name);
		source = sources[i];
	}
	if (!source)
		return 0;
	snprintf(when, sizeof(when), "with --%s", source->name);
	/* Shares that are missing from the files are asked for. */
	if (source != &opt_share_file)
		cli_options_warn(CLI_OPTIONS(&opt_tries), when);
	if (source != &opt_key_file)
		cli_options_warn(CLI_OPTIONS(&opt_keyfile_offset, &opt_keyfile_size), when);
	if (source == &opt_volume_key_file && !how->any_slot)
		return cli_options_refuse(CLI_OPTIONS(&opt_factor_file, &opt_key_slot), when);
	if (source == &opt_volume_key_file || source == &opt_share_file)
		return cli_options_refuse(CLI_OPTIONS(&opt_factor_file), when);
	return 0;
}

void cli_volume_warn_of_bands(const struct bc_volume *volume)
{
	char list[128] = "";

	for (unsigned int i = 0; i < BC_BANDS; i++) {
		enum bc_health health = bc_volume_health(volume, i, NULL);
		size_t used = strlen(list);

		if (health != BC_BAND_GOOD)
			snprintf(list + used, sizeof(list) - used, "%sband %u is %s",
				 used ? ", " : "", i, bc_health_name(health));
	}
	/* To repair a partly erased volume would undo the erase. */
	if (*list)
		bc_warn("%s: %s%s", volume->device->path, list,
			volume->access.window.offset || bc_volume_partly_erased(volume) ?
				"" :
				"; run `bcryptsetup repair`");
}

int cli_volume_unlock_as(struct bc_volume *volume, struct cli_unlocking *how)
{
	struct session session = { volume, how, { 0 } };
	int err = check_sources(how) ?: bc_volume_check_keyed(volume);

	how->credential = NULL;
	if (!err && opt_factor_file.given)
		err = cli_factor_read(&session.factor, opt_factor_file.text);
	if (!err)
		err = try_until_done(&session);
	bc_secret_clear(&session.factor);
	if (!err && !how->no_warning)
		cli_volume_warn_of_bands(volume);
	if (err || !how->keep_credential) {
		bc_secret_free(how->credential);
		how->credential = NULL;
	}
	return err;
}

int cli_volume_unlock(struct bc_volume *volume)
{
	return cli_volume_unlock_as(volume, &(struct cli_unlocking){ 0 });
}
