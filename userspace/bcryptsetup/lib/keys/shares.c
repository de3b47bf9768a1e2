// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/keys/shares.h"

#include <stdio.h>
#include <string.h>

#include "lib/crypto/share_pool.h"
#include "lib/keys/ask.h"
#include "lib/keys/key_file.h"

/* Ends a pipe that never does. */
#define LINES_MAX 1000

struct collection {
	struct bc_unlocking *unlocking;
	struct bcs_key *key;
	struct bc_pool *pool;
	const char *name; /* the volume's */
	struct bc_failure failure; /* the most telling of the attempts' failures */
};

static int add_files(struct collection *collection)
{
	int err = 0;

	for (const char *const *path = collection->key->params.share_files; !err && *path; path++) {
		struct bc_secret text;

		err = bc_key_file_read(collection->key, &text, *path, 0, 0) ?:
			      bc_pool_add(collection->pool, text, *path);
		bc_secret_clear(&text);
		if (err == -EKEYREJECTED)
			err = 0;
	}
	return err;
}

static bool unlocks(struct collection *collection)
{
	const uint8_t *secret;

	while ((secret = bc_pool_next_secret(collection->pool))) {
		int err = bc_keys_try_generated(collection->unlocking, secret);

		if (!err)
			return true;
		if (!collection->failure.err || !bc_failed_as(BCS_WRONG_SECRET))
			collection->failure = bc_failure_save(err);
	}
	return false;
}

static int explain(const struct collection *collection)
{
	if (!collection->failure.err)
		return bc_pool_fail_short(collection->pool);
	bc_failure_restore(&collection->failure);
	if (collection->key->params.has_slot || !bc_failed_as(BCS_WRONG_SECRET))
		return collection->failure.err;
	return bc_fail_as(BCS_WRONG_SECRET,
			  "%s: these shares do not open it, so one was altered or their key was "
			  "removed; give one more share, or another key",
			  collection->name);
}

static int ask_for_one(struct collection *collection)
{
	struct bc_pool_count count = bc_pool_count(collection->pool);
	char prompt[40] = "One more share (or nothing, to give up)";
	struct bc_secret line;
	int err;

	if (count.given < count.needed)
		snprintf(prompt, sizeof(prompt), "Share %u of %u", count.given + 1, count.needed);
	err = bc_ask_passphrase(collection->key, BCS_ASK_SHARE, prompt, collection->name, &line) ?:
		      bc_pool_add(collection->pool, line, NULL);
	bc_secret_clear(&line);
	return err;
}

/* A slip in one share does not cost those that were typed before it. */
static int ask_until_unlocked(struct collection *collection)
{
	uint64_t limit = bc_ask_is_interactive() ? bc_ask_tries(collection->key) : 0, slips = 0;

	for (unsigned int lines = 0; lines < LINES_MAX; lines++) {
		int err = ask_for_one(collection);

		if (err == -ENODATA ||
		    (err == -ENOKEY && collection->failure.err && bc_ask_is_interactive()))
			break;
		if (err && err != -EKEYREJECTED && err != -ENOKEY)
			return err == -E2BIG ? explain(collection) : err;
		if (err && bc_ask_is_interactive())
			bc_note("%s", bc_error_message());
		if (unlocks(collection))
			return 0;
		slips = err ? slips + 1 : 0;
		if (err && slips == limit)
			break;
	}
	return explain(collection);
}

static int collect(struct collection *collection, const struct bc_secret *typed)
{
	int err = typed ? bc_pool_add(collection->pool, *typed, NULL) : add_files(collection);

	/* At a terminal, the first share is asked for again as the passphrase is. */
	if (err && (err != -EKEYREJECTED || bc_ask_is_interactive()))
		return err;
	if (unlocks(collection))
		return 0;
	err = explain(collection);
	if (collection->key->params.secret)
		return err;
	if (bc_ask_is_interactive() ? !bc_pool_count(collection->pool).given : !typed)
		return err;
	if (bc_ask_is_interactive() && !typed)
		bc_note("%s", bc_error_message());
	return ask_until_unlocked(collection);
}

int bc_shares_unlock(struct bc_unlocking *unlocking, const struct bc_secret *typed)
{
	struct collection collection = {
		.unlocking = unlocking,
		.key = unlocking->key,
		.pool = bc_pool_new(unlocking->volume->header.volume_id),
		.name = unlocking->volume->device->path,
	};
	int err = collection.pool ? collect(&collection, typed) : -ENOMEM;

	if (!err)
		bc_pool_warn_of_bad_shares(collection.pool);
	bc_pool_free(collection.pool);
	return err;
}

static bool is_offered(const struct bcs_key_params *params)
{
	return params->share_files;
}

static int unlock(struct bc_unlocking *unlocking)
{
	static const char when[] = "with {share_files}";
	const struct bcs_key_params *params = &unlocking->key->params;

	bc_ignore_setting(params->key_file_offset, "{key_file_offset}", when);
	bc_ignore_setting(params->key_file_size, "{key_file_size}", when);
	return bc_refuse_setting(params->factor_file, "{factor_file}", when) ?:
		       bc_shares_unlock(unlocking, NULL);
}

static bool is_wanted(const struct bc_enrolment *enrolment)
{
	return enrolment->params.generate == BCS_GENERATE_SHARES;
}

static int make(struct bc_enrolment *enrolment)
{
	struct bc_slot *description = &enrolment->key.description;
	unsigned int count = enrolment->params.share_count;
	struct {
		uint8_t secret[BC_GENERATED_SIZE];
		struct bc_shares shares;
	} *made = bc_secret_alloc(sizeof(*made));
	int err = made ? bc_enrolment_generate(enrolment, made->secret, count) : -ENOMEM;

	description->kind = BC_KEY_SHARES;
	description->threshold = (uint8_t)enrolment->params.threshold;
	description->share_count = (uint8_t)count;
	if (!err)
		err = bc_shares_split(&made->shares, made->secret, enrolment->header->volume_id,
				      description->threshold, count);
	if (!err)
		memcpy(description->share_set, made->shares.list[0].set, BC_SHARE_SET_SIZE);
	for (unsigned int i = 0; !err && i < count; i++)
		bc_enrolment_add_line(enrolment, &bc_share_form, &made->shares.list[i]);
	bc_secret_free(made);
	return err;
}

const struct bc_key_methods bc_shares_methods = { is_offered, unlock, is_wanted, make };
