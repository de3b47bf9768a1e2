// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/volume/unlock.h"

#include <stdio.h>
#include <string.h>

#include "cli/volume/command.h"
#include "lib/base/text.h"
#include "lib/format/bytes.h"
#include "lib/format/result.h"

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
	.help = "this program reads the volume's challenge and prints the secret",
};

struct session {
	struct bc_volume *volume;
	struct cli_unlocking *how;
	struct bc_secret factor;
};

bool cli_key_given(void)
{
	return opt_key_file.given || opt_key_command.given || opt_share_file.given ||
	       opt_factor_file.given;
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

static int try_secret(const struct session *session, const struct bc_secret *secret)
{
	const struct bc_secret *factor = session->factor.size ? &session->factor : NULL;
	int err = bc_credential_new(&session->how->credential, secret, BC_SECRET_FILE, factor);

	return err ?: try_credential(session);
}

static int try_shares(const struct session *session, const struct bc_secret *typed)
{
	int err = cli_shares_read(&session->how->credential, session->volume, typed);

	return err ?: try_credential(session);
}

/* An answer to another band's challenge is merely wrong, which must not hide a better reason. */
static int try_command(const struct session *session)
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
		if (!first && !bc_failed_as(BC_WRONG_SECRET)) {
			first = err;
			bc_text_copy(reason, sizeof(reason), bc_error_message());
		}
	}
	return first ? bc_fail(first, "%s", reason) : err;
}

/* A key file, or a line: a passphrase, a recovery key, or the first of some shares. */
static int try_entry(const struct session *session)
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
	if (err == -EKEYREJECTED && bc_is_utf16(secret.data, secret.size))
		bc_warn("the secret is UTF-16; if it is a passphrase or a recovery key, save it as "
			"UTF-8");
	bc_secret_clear(&secret);
	return err;
}

static int try_until_done(const struct session *session)
{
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

static int check_sources(void)
{
	if (!!opt_key_file.given + !!opt_key_command.given + !!opt_share_file.given > 1)
		return bc_fail(-EINVAL, "give one of --key-file, --key-command and --share-file");
	if (opt_share_file.given && opt_factor_file.given)
		return bc_fail(-EINVAL, "shares take no --factor-file");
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
	if (*list)
		bc_warn("%s: %s%s", volume->device->path, list,
			volume->access.window.offset ? "" : "; run `bcryptsetup repair`");
}

int cli_volume_unlock_as(struct bc_volume *volume, struct cli_unlocking *how)
{
	struct session session = { volume, how, { 0 } };
	int err = check_sources() ?: bc_volume_check_keyed(volume);

	how->credential = NULL;
	if (!err && opt_factor_file.given)
		err = cli_key_file_read(&session.factor, opt_factor_file.text, 0, 0);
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
