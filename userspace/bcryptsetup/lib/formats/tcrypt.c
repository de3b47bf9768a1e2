// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/formats/tcrypt.h"

#include <string.h>

#include "lib/foreign/tcrypt_pool.h"
#include "lib/foreign/tcrypt_unlock.h"
#include "lib/formats/foreign_secret.h"
#include "lib/keys/ask.h"

/* Without memory for Argon2id, a volume that does not use it may still have been mistyped. */
bool bc_tcrypt_may_be_mistyped(const struct bc_request *request, int err)
{
	return err == -EKEYREJECTED || (err == -ENOMEM && !request->volume.hash);
}

static bool is_stdin(const char *path, const void *unused)
{
	(void)unused;
	return !strcmp(path, "-");
}

/* A key file of "-" gives the passphrase. NULL if no file does. */
static const char *passphrase_file(const struct bcs_key *key)
{
	return bc_key_find_file(key, is_stdin, NULL) ? "-" : key->passphrase_file;
}

static int read_passphrase(struct bcs_key *key, struct bc_secret *passphrase, const char *name)
{
	int err = bc_foreign_secret(key, passphrase, passphrase_file(key), name);

	for (size_t i = 0; !err && key->passphrase_file && i < passphrase->size; i++)
		if (passphrase->data[i] == '\n' || passphrase->data[i] == '\r')
			passphrase->size = i;
	return err;
}

static int add_to_pool(struct bcs_key *key, const char *path)
{
	return path && !is_stdin(path, NULL) ?
		       bc_tcrypt_pool_add(&key->tcrypt_pool, path, key->params.timeout) :
		       0;
}

static int fill_pool(struct bcs_key *key)
{
	int err = 0;

	if (key->tcrypt_pool.size)
		return 0;
	for (const char *const *path = key->params.more_key_files; !err && path && *path; path++)
		err = add_to_pool(key, *path);
	err = err ?: add_to_pool(key, key->params.key_file);
	if (err)
		bc_secret_clear(&key->tcrypt_pool);
	return err;
}

static int unlock(struct bc_source *source)
{
	const struct bcs_volume_params *params = &source->request->volume;
	struct bcs_key *key = source->request->key;
	struct bc_tcrypt_request request = {
		.header = source->header,
		.data = source->data,
		.pim = params->veracrypt_pim,
		.hidden = params->tcrypt_hidden,
		.backup = params->tcrypt_backup,
		.hash = params->hash,
		.cipher = params->cipher,
	};
	/* Key files go with a passphrase here, so they do not end the asking. */
	bool asks = !key->params.secret && !passphrase_file(key);
	unsigned int used = 0;
	int err = bc_refuse_setting(key->params.key_file_offset, "{key_file_offset}", "to tcrypt");

	if (!err)
		err = bc_refuse_setting(key->params.key_file_size, "{key_file_size}", "to tcrypt");
	if (err)
		return err;
	do {
		err = read_passphrase(key, &request.passphrase, source->data->path);
		err = err ?: fill_pool(key);
		request.pool = key->tcrypt_pool;
		if (!err)
			err = bc_tcrypt_unlock(&request, &source->layout);
		bc_secret_clear(&request.passphrase);
	} while (asks && bc_tcrypt_may_be_mistyped(source->request, err) &&
		 bc_ask_again(key, err, &used));
	return err ?: bc_format_check_usable(source);
}

const struct bc_format bc_format_tcrypt = {
	.type = "tcrypt",
	.title = "tcrypt",
	.takes = BC_TAKES_CIPHER | BC_TAKES_TCRYPT,
	.unlock = unlock,
	.describe = bc_format_describe_unlocked,
};
