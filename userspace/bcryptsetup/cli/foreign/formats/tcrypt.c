// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/foreign/formats/tcrypt.h"

#include <stdlib.h>
#include <string.h>

#include "cli/foreign/foreign.h"
#include "cli/foreign/formats/secret.h"
#include "cli/verb.h"
#include "base/error.h"
#include "lib/foreign/tcrypt_unlock.h"
#include "lib/foreign/tcrypt_pool.h"

static const char *passphrase_file;
/* It outlives a wrong passphrase, for `attach` to try again: a pipe gives its bytes only once. */
static struct bc_secret pool;

void cli_tcrypt_use_passphrase_file(const char *path)
{
	passphrase_file = path;
}

/* Without memory for Argon2id, a volume that does not use it may still have been mistyped. */
bool cli_tcrypt_may_be_mistyped(int err)
{
	return err == -EKEYREJECTED || (err == -ENOMEM && !opt_hash.given);
}

static bool is_passphrase_piped(void)
{
	for (unsigned int i = 0; i < opt_key_file.given; i++)
		if (!strcmp(opt_key_file.texts[i], "-"))
			return true;
	return false;
}

static int read_passphrase(struct bc_secret *passphrase, const char *name)
{
	int err =
		cli_foreign_secret(passphrase, is_passphrase_piped() ? "-" : passphrase_file, name);

	for (size_t i = 0; !err && passphrase_file && i < passphrase->size; i++)
		if (passphrase->data[i] == '\n' || passphrase->data[i] == '\r')
			passphrase->size = i;
	return err;
}

static void clear_pool(void)
{
	bc_secret_clear(&pool);
}

static int fill_pool(void)
{
	int err = 0;

	if (pool.size || !opt_key_file.given)
		return 0;
	atexit(clear_pool);
	for (unsigned int i = 0; !err && i < opt_key_file.given; i++)
		if (strcmp(opt_key_file.texts[i], "-") != 0)
			err = bc_tcrypt_pool_add(&pool, opt_key_file.texts[i], opt_timeout.number);
	if (err)
		clear_pool();
	return err;
}

/* Key files go with a passphrase here, so unlike cli_secret_retry() they do not end the asking. */
static bool retry(int err, unsigned int attempt)
{
	return cli_tcrypt_may_be_mistyped(err) && !is_passphrase_piped() &&
	       cli_secret_ask_again(err, attempt);
}

static int unlock(const struct cli_foreign_job *job, struct bc_layout *layout)
{
	struct bc_tcrypt_request request = {
		.header = job->header,
		.data = job->data,
		.pim = (uint32_t)opt_veracrypt_pim.number,
		.hidden = opt_tcrypt_hidden.given,
		.backup = opt_tcrypt_backup.given,
		.hash = opt_hash.text,
		.cipher = opt_cipher.given ? opt_cipher.text : NULL,
	};
	unsigned int attempt = 0;
	int err = cli_options_refuse(CLI_OPTIONS(&opt_keyfile_offset, &opt_keyfile_size),
				     "to tcrypt");

	if (err)
		return err;
	do {
		err = read_passphrase(&request.passphrase, job->data->path) ?: fill_pool();
		request.pool = pool;
		if (!err)
			err = bc_tcrypt_unlock(&request, layout);
		bc_secret_clear(&request.passphrase);
	} while (retry(err, ++attempt));
	if (!cli_tcrypt_may_be_mistyped(err))
		clear_pool();
	return err ?: cli_foreign_check_usable(job, layout);
}

const struct cli_foreign cli_tcrypt = {
	.title = "tcrypt",
	.options = CLI_OPTIONS(&opt_hash, &opt_cipher, &opt_veracrypt, &opt_veracrypt_pim,
			       &opt_tcrypt_hidden, &opt_tcrypt_backup),
	.unlock = unlock,
};
