// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/plain_key.h"

#include <ctype.h>
#include <string.h>

#include "cli/foreign/foreign.h"
#include "cli/foreign/formats/secret.h"
#include "cli/verb.h"
#include "base/error.h"

/* cryptsetup's until 2.7, as is the default cipher. */
#define DEFAULT_HASH "ripemd160"
#define DEFAULT_KEY_SIZE 32
#define KEY_SIZE_MAX 512

static bool looks_like_hex(const struct bc_secret *key)
{
	for (size_t i = 0; i < key->size; i++)
		if (!isxdigit(key->data[i]) && !isspace(key->data[i]))
			return false;
	return true;
}

static int read_volume_key(struct bc_secret *key)
{
	/* Nothing would show that the wrong part of the file was taken. */
	int err = cli_options_refuse(CLI_OPTIONS(&opt_keyfile_offset, &opt_keyfile_size),
				     "with --volume-key-file");

	if (err)
		return err;
	cli_options_warn(CLI_OPTIONS(&opt_hash), "with --volume-key-file");
	err = cli_key_file_read(key, opt_volume_key_file.text, 0, opt_key_size.number / 8);
	if (!err && looks_like_hex(key))
		bc_warn("%s looks like hexadecimal, but a plain volume takes the bytes as they are; "
			"if that gives garbage, convert it with `xxd -r -p`",
			opt_volume_key_file.text);
	if (!err && key->size > KEY_SIZE_MAX)
		return bc_fail(-EINVAL, "%s is too long for a volume key; give --key-size",
			       opt_volume_key_file.text);
	return err;
}

static int get_key(struct bc_secret *key, const char *name)
{
	size_t size = opt_key_size.number / 8 ?: DEFAULT_KEY_SIZE;
	const char *hash = opt_hash.text ?: DEFAULT_HASH, *file = opt_key_file.text;
	struct bc_secret secret = { 0 };
	int err;

	if (opt_volume_key_file.given)
		return read_volume_key(key);
	if (!strcmp(hash, "plain"))
		hash = NULL;
	/* As in cryptsetup, a named key file holds the key itself, and only "-" is hashed. */
	if (file && (!hash || strcmp(file, "-") != 0)) {
		if ((hash && opt_hash.given) || opt_keyfile_size.given)
			bc_warn("--hash and --keyfile-size are ignored: a plain volume's key file "
				"is the key itself");
		return cli_key_file_read(key, file, opt_keyfile_offset.number, size);
	}
	if (!opt_hash.given)
		bc_warn("assuming --hash %s; a wrong guess gives garbage, not an error", hash);
	err = cli_foreign_secret(&secret, file, name) ?: bc_plain_key(key, size, &secret, hash);
	bc_secret_clear(&secret);
	return err;
}

static int unlock(const struct cli_foreign_job *job, struct bc_layout *layout)
{
	struct bc_device *data = job->data;
	int err = cli_foreign_check_one_secret();

	if (err)
		return err;
	if (job->header != data)
		return bc_fail(-EINVAL, "a plain volume has no header; leave that option out");
	cli_options_warn(CLI_OPTIONS(&opt_tries), "on a plain volume, which takes any passphrase");
	if (opt_skip.number % BC_SECTOR)
		return bc_fail(-EINVAL, "--skip must be whole sectors");
	*layout = (struct bc_layout){
		.sector_size = (uint32_t)opt_sector_size.number,
		.iv_offset = opt_skip.number / BC_SECTOR,
		.iv_large_sectors =
			opt_iv_large_sectors.given && opt_sector_size.number > BC_SECTOR,
		.offset = opt_offset.number,
		.size = opt_size.number,
	};
	err = bc_plain_layout(layout, opt_cipher.text, data);
	if (!err && !opt_cipher.given)
		bc_warn("assuming --cipher %s; a wrong guess gives garbage, not an error",
			layout->cipher);
	return err ?: get_key(&layout->key, data->path);
}

const struct cli_foreign cli_plain = {
	.title = "plain",
	.options = CLI_OPTIONS(&opt_volume_key_file, &opt_cipher, &opt_key_size, &opt_hash,
			       &opt_offset, &opt_skip, &opt_size, &opt_sector_size,
			       &opt_iv_large_sectors),
	.unlock = unlock,
	.headerless = true,
};
