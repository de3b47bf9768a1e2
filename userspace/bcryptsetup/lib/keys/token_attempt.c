// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/keys/token_attempt.h"

#include <string.h>

#include "base/status.h"
#include "base/text.h"
#include "lib/keys/ask.h"
#include "lib/keys/passphrase.h"
#include "lib/tokens/token_set.h"

static int read_passphrase(struct bc_unlocking *unlocking, const struct bc_token_set *set,
			   struct bc_secret *passphrase)
{
	struct bc_phrase what = bc_words_format("Passphrase of token key %u", set->record.slot);
	int err = bc_passphrase_read(unlocking, what.text, passphrase);

	if (!err && unlocking->key->params.key_file && !unlocking->given.size)
		err = bc_secret_copy(&unlocking->given, passphrase->data, passphrase->size);
	return err;
}

static int try_secrets(struct bc_unlocking *unlocking, const struct bc_token_set *set,
		       const struct bc_token_key *key, const struct bc_secret *passphrase)
{
	int err = bc_token_set_credential(set, &unlocking->credential, passphrase, BC_SECRET_FILE,
					  &unlocking->factor);

	return err ?: bc_keys_try_credential(unlocking, key);
}

/* 1 if it opens, 0 if a token fails; or else the failure of the volume, or of the passphrase. */
static int gather_and_try(struct bc_unlocking *unlocking, struct bc_token_set *set,
			  struct bc_token_attempt *attempt, struct bc_secret *passphrase)
{
	bool with_passphrase = bc_token_needs(&set->record, BC_FACTOR_PASSPHRASE);
	unsigned int used = 0;
	int err = bc_token_set_prepare(set);

	if (err)
		return 0;
	attempt->has_asked = true;
	/* First, so that a passphrase that is piped in is never taken for a PIN. */
	err = with_passphrase ? read_passphrase(unlocking, set, passphrase) : 0;
	if (err)
		return err;
	err = bc_token_set_finish(set);
	if (err)
		return err == -EINTR ? err : 0;
	err = try_secrets(unlocking, set, attempt->key, passphrase);
	while (with_passphrase && err == -EKEYREJECTED &&
	       bc_ask_retry(unlocking->key, err, &used)) {
		bc_secret_clear(passphrase);
		err = read_passphrase(unlocking, set, passphrase) ?:
			      try_secrets(unlocking, set, attempt->key, passphrase);
	}
	return err ?: 1;
}

static struct bc_phrase option_words(const char *setting, const char *value)
{
	if (!value || !strcmp(value, "auto"))
		return (struct bc_phrase){ "" };
	return bc_words_format(" %s %s", bc_words_of(setting), bc_shell_word(value).text);
}

/* It names only the slot, so that the settings come from the header once that is authenticated. */
static struct bc_phrase advise_renewal(const struct bc_token_set *set)
{
	const struct bcs_key_params *params = &set->key->params;
	bool with_file = bc_token_needs(&set->record, BC_FACTOR_FILE);
	struct bc_phrase arguments = bc_words_format(
		"%s {renew_slot} %u%s%s%s%s", bc_shell_word(set->name).text, set->record.slot,
		option_words("{tpm2_device}", params->tpm2_device).text,
		option_words("{tpm2_signature}", params->tpm2_signature).text,
		option_words("{new_key.key_file}", params->key_file).text,
		option_words("{new_key.factor_file}", with_file ? params->factor_file : NULL).text);

	if (set->failed != BC_FACTOR_TPM2 ||
	    (set->status != BCS_PCRS_CHANGED && set->status != BCS_WRONG_TOKEN))
		return (struct bc_phrase){ "" };
	return bc_words_format("; %s, enrol it again with {bcs_add_token_key(%s)}",
			       set->status == BCS_WRONG_TOKEN ?
				       "unless that key is another machine's" :
				       "if you know why",
			       arguments.text);
}

static int blame_token(const struct bc_token_set *set)
{
	enum bcs_status status = set->status == BCS_UNAVAILABLE ? BCS_TOKEN_ABSENT : set->status;

	return bc_fail_as(bc_status_errno(status) == EKEYREJECTED ? status : BCS_TOKEN_UNREACHABLE,
			  "%s: key slot %u: %s%s", set->name, set->record.slot, bc_error_message(),
			  advise_renewal(set).text);
}

static int blame_key(const struct bc_token_set *set, int err)
{
	const struct bc_token_record *record = &set->record;
	bool passphrase = bc_token_needs(record, BC_FACTOR_PASSPHRASE);
	bool file = bc_token_needs(record, BC_FACTOR_FILE);

	if ((err == -ENODATA || err == -ENOKEY || err == -ETIMEDOUT) && !set->key->params.key_file)
		return bc_fail_as(BCS_WRONG_SECRET,
				  "%s: key slot %u needs a passphrase too, and none was given",
				  set->name, record->slot);
	if (err == -ENOMEM)
		return bc_fail_as(BCS_WRONG_SECRET, "%s", bc_error_message());
	if (!bc_failed_as(BCS_WRONG_SECRET))
		return err;
	if (passphrase || file)
		return bc_fail_as(BCS_WRONG_SECRET,
				  "%s: key slot %u: wrong %s%s%s; check it and try again",
				  set->name, record->slot, passphrase ? "passphrase" : "",
				  passphrase && file ? " or " : "", file ? "factor file" : "");
	return bc_fail_as(BCS_WRONG_TOKEN,
			  "%s: key slot %u: its token answers, but not with the secret that was "
			  "enrolled; use another key",
			  set->name, record->slot);
}

static int attempt_with(struct bc_unlocking *unlocking, struct bc_token_set *set,
			struct bc_token_attempt *attempt)
{
	struct bc_secret passphrase = { 0 };
	int result;

	if (bc_token_needs(&set->record, BC_FACTOR_FILE) && !unlocking->factor.size)
		return bc_fail_as(BCS_WRONG_SECRET,
				  "%s: key slot %u needs a file too; name that with {factor_file}",
				  set->name, set->record.slot);
	result = gather_and_try(unlocking, set, attempt, &passphrase);
	bc_secret_clear(&passphrase);
	if (result)
		return result > 0 ? 0 : blame_key(set, result);
	attempt->failed = set->failed;
	attempt->status = set->status;
	return blame_token(set);
}

bool bc_token_key_is_ready(struct bc_unlocking *unlocking, const struct bc_token_key *key)
{
	struct bc_token_set *set;
	bool ready = !bc_token_set_new(&set, unlocking->key, unlocking->volume->device->path,
				       &key->record) &&
		     !bc_token_set_prepare(set);

	bc_secret_free(set);
	return ready;
}

int bc_token_attempt(struct bc_unlocking *unlocking, struct bc_token_attempt *attempt)
{
	struct bcs_key *key = unlocking->key;
	struct bc_token_set *set;
	int err =
		bc_token_set_new(&set, key, unlocking->volume->device->path, &attempt->key->record);

	*attempt = (struct bc_token_attempt){ .key = attempt->key };
	if (!err) {
		set->may_use_last_try = bc_key_chooses_token(key) && !key->at_boot;
		err = attempt_with(unlocking, set, attempt);
	}
	bc_secret_free(set);
	/* Damage, or a forged band, may concern this key alone. */
	if (err != -EKEYREJECTED && (err != -EBADMSG || bc_failed_as(BCS_DESTROYED)))
		return err ?: 1;
	if (err == -EKEYREJECTED && bc_status_errno(bc_failure_save(err).status) != EKEYREJECTED)
		bc_error_refine(BCS_WRONG_SECRET);
	attempt->failure = bc_failure_save(err);
	return 0;
}
