// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/keys/tokens.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "lib/keys/ask.h"
#include "lib/keys/token_attempt.h"
#include "lib/tokens/token_set.h"

/* At boot, a driver or the network may need this long. */
#define BOOT_WAIT_SECONDS 10
/* A forged band may name 64 servers that never answer. */
#define SILENT_TOKENS_SECONDS 120

struct choice {
	struct bc_unlocking *unlocking;
	struct bc_token_key *keys;
	struct bc_token_attempt *attempts;
	int key_count, count;
};

static bool has_secret(const struct bcs_key_params *params)
{
	return params->secret || params->key_file;
}

static bool is_of_type(const struct bc_token_record *record, const char *type)
{
	bc_for_each_token(kind, record)
		if (!strcmp(type, bc_factor_name(kind)))
			return true;
	return false;
}

static bool is_wanted(const struct bcs_key *key, const struct bc_token_record *record)
{
	const struct bcs_key_params *params = &key->params;

	if ((params->has_slot && params->slot != record->slot) ||
	    (has_secret(params) && !bc_token_needs(record, BC_FACTOR_PASSPHRASE)))
		return false;
	/* A line's type is LUKS2's, and its factor file may be meant for the passphrase. */
	if (key->at_boot)
		return true;
	return (!params->token_type || is_of_type(record, params->token_type)) &&
	       (!params->factor_file || bc_token_needs(record, BC_FACTOR_FILE));
}

static bool needs_person(const struct bc_token_record *record)
{
	bool needs = bc_token_needs(record, BC_FACTOR_PASSPHRASE);

	bc_for_each_token(kind, record)
		needs |= bc_token_needs_person(record, kind);
	return needs;
}

/* Those that most bands hold come first, and of them, those that open unattended. */
static int by_effort(const void *one, const void *other)
{
	const struct bc_token_key *a = ((const struct bc_token_attempt *)one)->key;
	const struct bc_token_key *b = ((const struct bc_token_attempt *)other)->key;

	if (a->holders != b->holders)
		return a->holders > b->holders ? -1 : 1;
	return needs_person(&a->record) - needs_person(&b->record) ?:
								     a->record.slot - b->record.slot;
}

static int choose(struct choice *choice)
{
	choice->key_count = bc_volume_token_keys(choice->unlocking->volume, &choice->keys);
	if (choice->key_count < 0)
		return choice->key_count;
	choice->attempts = calloc(choice->key_count + 1, sizeof(*choice->attempts));
	if (!choice->attempts)
		return bc_fail_memory();
	for (int i = 0; i < choice->key_count; i++)
		if (is_wanted(choice->unlocking->key, &choice->keys[i].record))
			choice->attempts[choice->count++].key = &choice->keys[i];
	qsort(choice->attempts, choice->count, sizeof(*choice->attempts), by_effort);
	return 0;
}

/* Words for why no token is tried, or NULL. */
static int find_excuse(const struct choice *choice, const char **excuse)
{
	const struct bc_unlocking *unlocking = choice->unlocking;
	const struct bcs_key_params *params = &unlocking->key->params;
	bool chosen = bc_key_chooses_token(unlocking->key);
	bool supplied = params->key_command || params->share_files || params->volume_key_file ||
			(has_secret(params) && !(chosen && choice->count));
	int err = 0;

	*excuse = NULL;
	if (params->token_only)
		return 0;
	if (unlocking->tokens_withheld)
		*excuse = unlocking->tokens_withheld;
	else if (!unlocking->tokens_first && !chosen)
		*excuse = "here without {token_only}";
	else if (!supplied && !has_secret(params) && choice->count)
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

static bool has_pin(const struct bc_token_record *record)
{
	bool has = false;

	bc_for_each_token(kind, record)
		has |= bc_token_has_pin(record, kind);
	return has;
}

/* A pipe does not say which key its line is for, and as the wrong PIN that would use up a try. */
static int check_pipe(const struct choice *choice, int first)
{
	struct bc_unlocking *unlocking = choice->unlocking;
	const struct bc_token_key *key = choice->attempts[first].key;

	if (!unlocking->key->params.token_only || !bc_ask_is_piped() || !has_pin(&key->record))
		return 0;
	for (int i = first + 1; i < choice->count; i++) {
		const struct bc_token_key *other = choice->attempts[i].key;

		if (!has_pin(&other->record) &&
		    !bc_token_needs(&other->record, BC_FACTOR_PASSPHRASE))
			continue;
		if (!bc_token_key_is_ready(unlocking, key))
			return 0;
		if (other->record.slot != key->record.slot &&
		    bc_token_key_is_ready(unlocking, other))
			return bc_fail(
				-EINVAL,
				"%s: standard input could be meant for key slot %u or %u; choose "
				"one with {slot}",
				unlocking->volume->device->path, key->record.slot,
				other->record.slot);
	}
	return 0;
}

/* 1 if one unlocks the volume. */
static int try_each(struct choice *choice)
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
			result = check_pipe(choice, i) ?:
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

/* Warns of each failure but the last, which it gives. Somebody's other security key is no news. */
static struct bc_failure tell_failures(const struct choice *choice, bool unlocked)
{
	struct bc_failure last = { 0 };

	for (int i = 0; i < choice->count; i++) {
		const struct bc_token_attempt *attempt = &choice->attempts[i];

		if (!attempt->failure.err ||
		    (unlocked && attempt->failed == BC_FACTOR_FIDO2 && !attempt->has_asked))
			continue;
		if (last.err)
			bc_warn("%s", last.message);
		last = attempt->failure;
	}
	return last;
}

static int fail_for_none(const struct choice *choice)
{
	const struct bcs_key_params *params = &choice->unlocking->key->params;
	const char *path = choice->unlocking->volume->device->path;

	if (choice->key_count && has_secret(params))
		return bc_fail(-EINVAL,
			       "%s has no token key that takes a key file too; give one of "
			       "{key_file} and {token_only}, not both",
			       path);
	return bc_fail_as(BCS_TOKEN_ABSENT, "%s has no %stoken key; see {bcs_list_keys()}", path,
			  choice->key_count ? "such " : "");
}

static int try_and_fall_back(struct choice *choice, int (*otherwise)(struct bc_unlocking *))
{
	struct bc_unlocking *unlocking = choice->unlocking;
	const struct bcs_key *key = unlocking->key;
	int result = try_each(choice);
	struct bc_failure outcome = bc_failure_save(MIN(result, 0));
	struct bc_failure last = tell_failures(choice, result > 0);
	bool can_go_on = !key->params.token_only &&
			 (has_secret(&key->params) || (bc_ask_is_interactive() && !key->headless));

	if (!result && !can_go_on)
		return bc_failure_restore(&last);
	if (last.err)
		bc_warn("%s", last.message);
	if (result)
		return bc_failure_restore(&outcome);
	result = otherwise(unlocking);
	if (!has_secret(&key->params) &&
	    (result == -ENODATA || result == -ENOKEY || result == -ETIMEDOUT))
		return bc_fail_as(last.status, "no token unlocks %s, and no passphrase was given",
				  unlocking->volume->device->path);
	return result;
}

static int skip(const struct choice *choice, const char *excuse,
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

static int unlock(struct choice *choice, int (*otherwise)(struct bc_unlocking *))
{
	const struct bcs_key *key = choice->unlocking->key;
	const char *excuse;
	int err;

	if (key->params.token_type && !key->at_boot &&
	    !bc_text_is_choice("tpm2|fido2|tang", key->params.token_type))
		return bc_fail(-EINVAL,
			       "on a bcrypt volume, {token_type} takes tpm2, fido2 or tang");
	err = choose(choice) ?: find_excuse(choice, &excuse);
	if (err)
		return err;
	if (excuse)
		return skip(choice, excuse, otherwise);
	if (choice->count)
		return try_and_fall_back(choice, otherwise);
	if (!bc_key_chooses_token(key))
		return otherwise(choice->unlocking);
	err = fail_for_none(choice);
	if (key->params.token_only || key->headless)
		return err;
	bc_warn("%s", bc_error_message());
	return otherwise(choice->unlocking);
}

int bc_tokens_unlock(struct bc_unlocking *unlocking, int (*otherwise)(struct bc_unlocking *))
{
	struct choice choice = { .unlocking = unlocking };
	int err = unlock(&choice, otherwise);

	free(choice.attempts);
	free(choice.keys);
	return err;
}
