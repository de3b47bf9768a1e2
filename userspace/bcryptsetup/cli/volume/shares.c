// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/volume/shares.h"

#include <stdio.h>

#include "cli/prompt.h"
#include "cli/secret.h"
#include "lib/base/error.h"

struct cli_option opt_share_file = {
	.name = "share-file",
	.kind = CLI_PATHS,
	.value_name = "FILE",
	.help = "a file of shares, one a line; may be repeated",
};

struct collection {
	struct bc_shares shares;
	uint8_t secret[BC_GENERATED_SIZE];
	const struct bc_volume *volume;
};

static int add_file(struct collection *collection, const char *path)
{
	struct bc_secret text;
	int err = cli_key_file_read(&text, path, 0, 0);

	if (!err)
		err = bc_shares_add_file(&collection->shares, text,
					 collection->volume->header.volume_id, path);
	bc_secret_clear(&text);
	return err;
}

static int add_typed(struct collection *collection, const struct bc_secret *line)
{
	char name[32];

	snprintf(name, sizeof(name), "share %u, as entered,", collection->shares.count + 1);
	return bc_shares_add(&collection->shares, *line, collection->volume->header.volume_id,
			     name);
}

/* A slip in one share does not cost those that were typed before it. */
static int ask_for_one(struct collection *collection)
{
	char prompt[32];
	int err;

	snprintf(prompt, sizeof(prompt), "Share %u of %u", collection->shares.count + 1,
		 collection->shares.list[0].threshold);
	for (unsigned int attempt = 1;; attempt++) {
		struct bc_secret line;

		err = cli_passphrase_read(&line, prompt, collection->volume->device->path) ?:
			      add_typed(collection, &line);
		bc_secret_clear(&line);
		if (!cli_secret_retry(err, attempt))
			return err;
	}
}

static int collect(struct collection *collection, const struct bc_secret *typed)
{
	struct bc_shares *shares = &collection->shares;
	int err = typed ? add_typed(collection, typed) : 0;

	for (unsigned int i = 0; !err && i < opt_share_file.given; i++)
		err = add_file(collection, opt_share_file.texts[i]);
	while (!err && shares->count && !bc_shares_suffice(shares) &&
	       (typed || cli_interactive())) {
		err = ask_for_one(collection);
		/* The input has ended: say how many were wanted. */
		if (err == -ENODATA)
			return bc_shares_combine(shares, collection->secret);
	}
	return err ?: bc_shares_combine(shares, collection->secret);
}

int cli_shares_read(struct bc_credential **credential, const struct bc_volume *volume,
		    const struct bc_secret *typed)
{
	struct collection *collection = bc_secret_alloc(sizeof(*collection));
	int err;

	if (!collection)
		return -ENOMEM;
	collection->volume = volume;
	err = collect(collection, typed);
	if (!err)
		err = bc_credential_new(
			credential, &(struct bc_secret){ collection->secret, BC_GENERATED_SIZE },
			BC_SECRET_GENERATED, NULL);
	bc_secret_free(collection);
	return err;
}
