// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <string.h>

#include "lib/foreign/plain_key.h"
#include "lib/formats/foreign_secret.h"
#include "lib/keys/key_file.h"

/* cryptsetup's until 2.7, as is the default cipher. */
#define DEFAULT_HASH "ripemd160"
#define DEFAULT_KEY_SIZE 32

static bool looks_like_hex(const struct bc_secret *key)
{
	for (size_t i = 0; i < key->size; i++)
		if (!isxdigit(key->data[i]) && !isspace(key->data[i]))
			return false;
	return true;
}

static int read_volume_key(const struct bc_request *request, struct bc_secret *key)
{
	static const char when[] = "with {volume_key_file}";
	const struct bcs_key_params *params = &request->key->params;
	const char *path = params->volume_key_file;
	/* Nothing would show that the wrong part of the file was taken. */
	int err = bc_refuse_setting(params->key_file_offset, "{key_file_offset}", when) ?:
			  bc_refuse_setting(params->key_file_size, "{key_file_size}", when);

	if (err)
		return err;
	bc_ignore_setting(request->volume.hash, "{hash}", when);
	err = bc_key_file_read(request->key, key, path, 0, request->volume.key_bits / 8);
	if (!err && looks_like_hex(key))
		bc_warn("%s looks like hexadecimal, but a plain volume takes the bytes as they "
			"are; if that gives garbage, convert it with `xxd -r -p`",
			path);
	if (!err && key->size > BCS_VOLUME_KEY_MAX)
		return bc_fail(-EINVAL, "%s is too long for a volume key; give {key_bits}", path);
	return err;
}

static int get_key(const struct bc_request *request, struct bc_secret *key, const char *name)
{
	const struct bcs_key_params *params = &request->key->params;
	const char *hash = request->volume.hash ?: DEFAULT_HASH, *file = params->key_file;
	size_t size = request->volume.key_bits / 8 ?: DEFAULT_KEY_SIZE;
	struct bc_secret secret = { 0 };
	int err;

	if (params->volume_key_file)
		return read_volume_key(request, key);
	if (!strcmp(hash, "plain"))
		hash = NULL;
	/* As in cryptsetup, a named key file holds the key itself, and only "-" is hashed. */
	if (file && (!hash || strcmp(file, "-") != 0)) {
		if ((hash && request->volume.hash) || params->key_file_size)
			bc_warn("{hash} and {key_file_size} are ignored: a plain volume's key file "
				"is the key itself");
		return bc_key_file_read(request->key, key, file, params->key_file_offset, size);
	}
	if (!request->volume.hash)
		bc_warn("assuming {hash} %s; a wrong guess gives garbage, not an error", hash);
	request->key->never_guess = true;
	err = bc_foreign_secret(request->key, &secret, file, name) ?:
		      bc_plain_key(key, size, &secret, hash);
	request->key->never_guess = false;
	bc_secret_clear(&secret);
	return err;
}

static int unlock(struct bc_source *source)
{
	const struct bc_request *request = source->request;
	const struct bcs_volume_params *params = &request->volume;
	struct bc_layout *layout = &source->layout;
	int err = bc_key_check_one_source(request->key);

	if (err)
		return err;
	if (source->header != source->data)
		return bc_fail(-EINVAL, "a plain volume has no header; leave that option out");
	bc_ignore_setting(request->key->params.tries && !request->key->at_boot, "{tries}",
			  "on a plain volume, which takes any passphrase");
	if (params->skip % BC_SECTOR)
		return bc_fail(-EINVAL, "{skip} must be whole sectors");
	*layout = (struct bc_layout){
		.sector_size = params->sector_size ?: BC_SECTOR,
		.iv_offset = params->skip / BC_SECTOR,
		.iv_large_sectors = params->iv_large_sectors && params->sector_size > BC_SECTOR,
		.offset = params->offset,
		.size = params->size,
	};
	err = bc_plain_layout(layout, params->cipher ?: BCS_DEFAULT_CIPHER, source->data);
	if (!err && !params->cipher)
		bc_warn("assuming {cipher} %s; a wrong guess gives garbage, not an error",
			layout->cipher);
	return err ?: get_key(request, &layout->key, source->data->path);
}

const struct bc_format bc_format_plain = {
	.type = "plain",
	.title = "plain",
	.headerless = true,
	.takes = BC_TAKES_VOLUME_KEY | BC_TAKES_CIPHER | BC_TAKES_KEY_BITS | BC_TAKES_OFFSETS |
		 BC_TAKES_SIZES,
	.unlock = unlock,
	.describe = bc_format_describe_unlocked,
};
