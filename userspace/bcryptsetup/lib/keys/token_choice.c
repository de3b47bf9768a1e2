// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/keys/token_choice.h"

#include <stdlib.h>
#include <string.h>

#include "lib/keys/ask.h"
#include "lib/tokens/token_set.h"

#define PINS ((1U << BC_TOKEN_KINDS) - 1)

/* By its type, or by where one of its tokens is. */
static bool is_named(const struct bcs_key_params *params, const struct bc_token_record *record)
{
	const bool located[BC_TOKEN_KINDS] = { params->tpm2_device || params->tpm2_signature,
					       params->fido2_device };
	bool by_type = !params->token_type;
	bool by_device = params->token_type || params->has_slot ||
			 (!located[BC_FACTOR_TPM2] && !located[BC_FACTOR_FIDO2]);

	bc_for_each_token(kind, record) {
		by_type |= params->token_type && !strcmp(params->token_type, bc_factor_name(kind));
		by_device |= located[kind];
	}
	return by_type && by_device;
}

static bool is_wanted(const struct bcs_key *key, const struct bc_token_record *record)
{
	const struct bcs_key_params *params = &key->params;

	if ((params->has_slot && params->slot != record->slot) ||
	    (bc_key_has_secret(key) && !bc_token_needs(record, BC_FACTOR_PASSPHRASE)))
		return false;
	/* A line's settings say where things are, and any key may open its volume. */
	if (key->at_boot)
		return true;
	return is_named(params, record) &&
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
	if (needs_person(&a->record) != needs_person(&b->record))
		return needs_person(&a->record) ? 1 : -1;
	return a->record.slot - b->record.slot;
}

/* An interrupted renewal leaves two records for a slot, and the old one's PIN opens nothing. */
static void prefer_renewed(struct bc_token_choice *choice, int first)
{
	struct bc_token_attempt *old = &choice->attempts[first], *new = NULL;
	int rivals = 0;

	for (int i = 0; i < choice->count; i++) {
		if (i != first && choice->attempts[i].key->record.slot == old->key->record.slot) {
			new = &choice->attempts[i];
			rivals++;
		}
	}
	if (rivals == 1 && new > old &&new->key->sequence > old->key->sequence) {
		const struct bc_token_key *key = old->key;

		old->key = new->key;
		new->key = key;
	}
}

int bc_token_choice_make(struct bc_token_choice *choice)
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
	for (int i = 0; i < choice->count; i++)
		prefer_renewed(choice, i);
	return 0;
}

static int fail_ambiguous(const struct bc_token_choice *choice, const char *what,
			  const struct bc_token_key *one, const struct bc_token_key *other)
{
	return bc_fail(-EINVAL,
		       "%s: %s could be meant for key slot %u or %u; choose one with {slot}",
		       choice->unlocking->volume->device->path, what,
		       MIN(one->record.slot, other->record.slot),
		       MAX(one->record.slot, other->record.slot));
}

int bc_token_choice_check_one(const struct bc_token_choice *choice)
{
	const struct bc_token_key *first = choice->attempts[0].key;

	for (int i = 1; choice->unlocking->key_matters && i < choice->count; i++)
		if (choice->attempts[i].key->record.slot != first->record.slot)
			return fail_ambiguous(choice, "this", first, choice->attempts[i].key);
	return 0;
}

/* A bit for each factor that takes a line. */
static unsigned int lines_of(const struct bcs_key *key, const struct bc_token_record *record)
{
	unsigned int lines = 0;

	if (bc_token_needs(record, BC_FACTOR_PASSPHRASE) && !bc_key_has_secret(key))
		lines = 1U << BC_FACTOR_PASSPHRASE;
	bc_for_each_token(kind, record)
		lines |= bc_token_has_pin(record, kind) ? 1U << kind : 0;
	return lines;
}

/*
 * A line that goes astray uses up a try as the wrong PIN, or is even enrolled as a new passphrase.
 * Keys that take the same lines, such as a security key and its spare, differ by which is there.
 */
int bc_token_choice_check_pipe(const struct bc_token_choice *choice, int next)
{
	struct bc_unlocking *unlocking = choice->unlocking;
	const struct bc_token_key *key = choice->attempts[next].key;
	unsigned int lines = lines_of(unlocking->key, &key->record);
	bool more_follow = !unlocking->tokens_first || unlocking->asks_more, piped = false;
	int err = 0;

	if (!unlocking->key->params.token_only || !bc_ask_is_piped() || (!lines && !more_follow))
		return 0;
	for (int i = next + 1; !err && i < choice->count; i++) {
		const struct bc_token_key *other = choice->attempts[i].key;
		unsigned int others = lines_of(unlocking->key, &other->record);

		if (other->record.slot == key->record.slot || !(lines | others) ||
		    (!others && !more_follow))
			continue;
		err = bc_ask_has_input(unlocking->key, &piped);
		if (err || !piped)
			break;
		if (lines != others || (lines & PINS && bc_token_key_is_ready(unlocking, key) &&
					bc_token_key_is_ready(unlocking, other)))
			err = fail_ambiguous(choice, "standard input", key, other);
	}
	return err;
}
