// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/keys/tokens.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "lib/keys/ask.h"
#include "lib/keys/token_choice.h"

/* At boot, a driver or the network may need this long. */
#define BOOT_WAIT_SECONDS 10
/* A forged band may name 64 servers that never answer. */
#define SILENT_TOKENS_SECONDS 120

/* Words for why no token is tried, or NULL. */
static int find_excuse(const struct bc_token_choice *choice, const char **excuse)
{
	const struct bc_unlocking *unlocking = choice->unlocking;
	const struct bcs_key_params *params = &unlocking->key->params;
	bool chosen = bc_key_chooses_token(unlocking->key);
	bool supplied = params->key_command || params->share_files || params->volume_key_file ||
			(bc_key_has_secret(unlocking->key) && !(chosen && choice->count));
	int err = 0;

	*excuse = NULL;
	if (params->token_only)
		return 0;
	if (unlocking->tokens_withheld)
		*excuse = unlocking->tokens_withheld;
	else if (!unlocking->tokens_first && !chosen)
		*excuse = "here without {token_only}";
	else if (!supplied && !bc_key_has_secret(unlocking->key) && (choice->count || chosen))
		err = bc_ask_has_input(unlocking->key, &supplied);
	if (supplied && !*excuse)
		*excuse = "when a secret is supplied, unless {token_only} is given";
	return err;
}

static bool may_yet_appear(const struct bcs_key *key, const struct bc_token_attempt *attempt)
{
	if (!key->at_boot || attempt->has_asked)
		return false;
	if (attempt->failed == BC_FACTOR_TANG)
		return attempt->status == BCS_TOKEN_UNREACHABLE;
	return attempt->status == BCS_TOKEN_ABSENT &&
	       (attempt->failed == BC_FACTOR_TPM2 ? key->params.tpm2_device :
						    key->params.fido2_device);
}

/* 1 if one unlocks the volume. */
static int try_each(struct bc_token_choice *choice)
{
	const struct bcs_key *key = choice->unlocking->key;
	double deadline = bc_clock() + (double)(key->params.token_timeout ?: BOOT_WAIT_SECONDS);
	double silent = 0;

	for (int round = 0;; round++) {
		bool worth_waiting = false;

		for (int i = 0; i < choice->count && silent < SILENT_TOKENS_SECONDS; i++) {
			struct bc_token_attempt *attempt = &choice->attempts[i];
			double start = bc_clock();
			int result;

			if (round && !may_yet_appear(key, attempt))
				continue;
			result = bc_token_choice_check_pipe(choice, i) ?:
					 bc_token_attempt(choice->unlocking, attempt);
			if (result)
				return result;
			if (attempt->status == BCS_TOKEN_UNREACHABLE && !attempt->has_asked)
				silent += bc_clock() - start;
			worth_waiting |= may_yet_appear(key, attempt);
		}
		if (!worth_waiting || bc_clock() >= deadline)
			return 0;
		if (!round)
			bc_note("waiting for a token of %s",
				choice->unlocking->volume->device->path);
		sleep(1);
	}
}

/* The token is elsewhere, as a spare security key or another machine's TPM is. */
static bool is_no_news(const struct bc_token_attempt *attempt)
{
	return !attempt->has_asked &&
	       (attempt->failed == BC_FACTOR_FIDO2 ||
		(attempt->failed == BC_FACTOR_TPM2 && attempt->status == BCS_WRONG_TOKEN));
}

/* Warns of each failure but the last, which it gives. */
static struct bc_failure tell_failures(const struct bc_token_choice *choice, bool unlocked)
{
	struct bc_failure last = { 0 };

	for (int i = 0; i < choice->count; i++) {
		const struct bc_token_attempt *attempt = &choice->attempts[i];

		if (!attempt->failure.err || (unlocked && is_no_news(attempt)))
			continue;
		if (last.err)
			bc_warn("%s", last.message);
		last = attempt->failure;
	}
	return last;
}

static int fail_for_none(const struct bc_token_choice *choice)
{
	const char *path = choice->unlocking->volume->device->path;

	if (choice->key_count && bc_key_has_secret(choice->unlocking->key))
		return bc_fail(-EINVAL,
			       "%s has no token key that takes a key file too; give one of "
			       "{key_file} and {token_only}, not both",
			       path);
	return bc_fail_as(BCS_TOKEN_ABSENT, "%s has no %stoken key; see {bcs_list_keys()}", path,
			  choice->key_count ? "such " : "");
}

static bool can_fall_back(const struct bcs_key *key)
{
	return !key->params.token_only &&
	       (bc_key_has_secret(key) || (bc_ask_is_interactive() && !key->headless));
}

static int try_and_fall_back(struct bc_token_choice *choice,
			     int (*otherwise)(struct bc_unlocking *))
{
	struct bc_unlocking *unlocking = choice->unlocking;
	const struct bcs_key *key = unlocking->key;
	int result = try_each(choice);
	struct bc_failure outcome = bc_failure_save(MIN(result, 0));
	struct bc_failure last = tell_failures(choice, result > 0);

	if (!result && !can_fall_back(key))
		return bc_failure_restore(&last);
	if (last.err)
		bc_warn("%s", last.message);
	if (result)
		return bc_failure_restore(&outcome);
	result = otherwise(unlocking);
	if (!bc_key_has_secret(key) &&
	    (result == -ENODATA || result == -ENOKEY || result == -ETIMEDOUT))
		return bc_fail_as(last.status ?: BCS_WRONG_TOKEN,
				  "no token unlocks %s, and no passphrase was given",
				  unlocking->volume->device->path);
	return result;
}

static int skip(const struct bc_token_choice *choice, const char *excuse,
		int (*otherwise)(struct bc_unlocking *))
{
	struct bc_unlocking *unlocking = choice->unlocking;
	struct bc_failure failure;
	bool hint = false;

	bc_key_ignore_tokens(unlocking->key, excuse);
	failure = bc_failure_save(otherwise(unlocking));
	for (int i = 0; failure.err && i < choice->key_count; i++)
		hint |= bc_token_needs(&choice->keys[i].record, BC_FACTOR_PASSPHRASE);
	if (hint && failure.status == BCS_WRONG_SECRET && !unlocking->key->at_boot)
		bc_warn("%s has a key that needs a token as well as a passphrase; to try that, give "
			"{token_only}",
			unlocking->volume->device->path);
	return bc_failure_restore(&failure);
}

static int unlock(struct bc_token_choice *choice, int (*otherwise)(struct bc_unlocking *))
{
	const struct bcs_key *key = choice->unlocking->key;
	const char *excuse;
	int err;

	if (key->params.token_type && !key->at_boot &&
	    !bc_text_is_choice("tpm2|fido2|tang", key->params.token_type))
		return bc_fail(-EINVAL,
			       "on a bcrypt volume, {token_type} takes tpm2, fido2 or tang");
	err = bc_token_choice_make(choice) ?: find_excuse(choice, &excuse);
	if (err)
		return err;
	if (excuse)
		return skip(choice, excuse, otherwise);
	if (choice->count)
		return bc_token_choice_check_one(choice) ?: try_and_fall_back(choice, otherwise);
	if (!bc_key_chooses_token(key))
		return otherwise(choice->unlocking);
	err = fail_for_none(choice);
	if (!can_fall_back(key))
		return err;
	bc_warn("%s", bc_error_message());
	return otherwise(choice->unlocking);
}

int bc_tokens_unlock(struct bc_unlocking *unlocking, int (*otherwise)(struct bc_unlocking *))
{
	struct bc_token_choice choice = { .unlocking = unlocking };
	int err = unlock(&choice, otherwise);

	free(choice.attempts);
	free(choice.keys);
	return err;
}
