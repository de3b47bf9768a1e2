// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/volume/shares.h"

#include <stdio.h>

#include "cli/output.h"
#include "cli/prompt.h"
#include "cli/secret.h"
#include "base/text.h"
#include "base/error.h"
#include "lib/crypto/share_pool.h"

/* Ends a pipe that never does. */
#define LINES_MAX 1000

struct cli_option opt_share_file = {
	.name = "share-file",
	.kind = CLI_PATHS,
	.value_name = "FILE",
	.help = "a file of shares, one a line; may be repeated",
};

struct collection {
	struct bc_pool *pool;
	const char *name; /* the volume's */
	int (*attempt)(const uint8_t *secret, void *context);
	void *context;

	/* The most telling of the attempts' failures, or 0 before the first. */
	int failure;
	char reason[BC_MESSAGE_MAX];
};

static int add_files(struct collection *collection)
{
	int err = 0;

	for (unsigned int i = 0; !err && i < opt_share_file.given; i++) {
		struct bc_secret text;

		err = cli_key_file_read(&text, opt_share_file.texts[i], 0, 0) ?:
			      bc_pool_add(collection->pool, text, opt_share_file.texts[i]);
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
		int err = collection->attempt(secret, collection->context);

		if (!err)
			return true;
		if (!collection->failure || !bc_failed_as(BCS_WRONG_SECRET)) {
			collection->failure = err;
			bc_text_copy(collection->reason, sizeof(collection->reason),
				     bc_error_message());
		}
	}
	return false;
}

static int explain(const struct collection *collection)
{
	if (!collection->failure)
		return bc_pool_fail_short(collection->pool);
	bc_error_set("%s", collection->reason);
	if (opt_key_slot.given || !bc_failed_as(BCS_WRONG_SECRET))
		return collection->failure;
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
	err = cli_passphrase_read(&line, prompt, collection->name) ?:
		      bc_pool_add(collection->pool, line, NULL);
	bc_secret_clear(&line);
	return err;
}

/* A slip in one share does not cost those that were typed before it. */
static int ask_until_unlocked(struct collection *collection)
{
	uint64_t limit = cli_interactive() ? opt_tries.number : 0, slips = 0;

	for (unsigned int lines = 0; lines < LINES_MAX; lines++) {
		int err = ask_for_one(collection);

		if (err == -ENODATA || (err == -ENOKEY && collection->failure && cli_interactive()))
			break;
		if (err && err != -EKEYREJECTED && err != -ENOKEY)
			return err == -E2BIG ? explain(collection) : err;
		if (err && cli_interactive())
			cli_note("%s", bc_error_message());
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
	if (err && (err != -EKEYREJECTED || cli_interactive()))
		return err;
	if (unlocks(collection))
		return 0;
	err = explain(collection);
	if (cli_interactive() ? !bc_pool_count(collection->pool).given : !typed)
		return err;
	if (cli_interactive() && !typed)
		cli_note("%s", bc_error_message());
	return ask_until_unlocked(collection);
}

int cli_shares_unlock(const struct bc_volume *volume, const struct bc_secret *typed,
		      int (*attempt)(const uint8_t *secret, void *context), void *context)
{
	struct collection collection = {
		.pool = bc_pool_new(volume->header.volume_id),
		.name = volume->device->path,
		.attempt = attempt,
		.context = context,
	};
	int err = collection.pool ? collect(&collection, typed) : -ENOMEM;

	if (!err)
		bc_pool_warn_of_bad_shares(collection.pool);
	bc_pool_free(collection.pool);
	return err;
}
