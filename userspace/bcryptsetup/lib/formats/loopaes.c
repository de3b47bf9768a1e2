// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "lib/foreign/loopaes_keys.h"
#include "lib/formats/foreign_secret.h"
#include "lib/keys/key_file.h"

/* cryptsetup's. */
#define DEFAULT_CIPHER "aes"
#define DEFAULT_KEY_SIZE 32

#define CIPHER_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

static int check_settings(const struct bc_source *source, const char *cipher)
{
	const struct bcs_key *key = source->request->key;

	if (source->header != source->data)
		return bc_fail(-EINVAL, "a loop-AES volume has no header; leave that option out");
	if (!key->params.key_file)
		return bc_fail(-EINVAL, "a loop-AES volume needs {key_file}; for an encrypted one, "
					"pipe `gpg -d` to {key_file} -");
	if (!cipher[0] || cipher[strspn(cipher, CIPHER_CHARACTERS)])
		return bc_fail(-EINVAL,
			       "loop-AES has its own mode; give {cipher} a bare name, such as aes");
	if ((source->request->volume.offset | source->request->volume.skip) % BC_SECTOR)
		return bc_fail(-EINVAL, "{offset} and {skip} must be whole sectors");
	bc_ignore_setting(key->params.tries, "{tries}", "with {key_file}");
	return bc_key_check_one_source(key);
}

static int unlock(struct bc_source *source)
{
	const struct bcs_volume_params *params = &source->request->volume;
	const struct bc_loopaes_request request = {
		.cipher = params->cipher ?: DEFAULT_CIPHER,
		.hash = params->hash,
		.key_size = params->key_bits / 8 ?: DEFAULT_KEY_SIZE,
		.offset = params->offset,
		.iv_offset = params->skip / BC_SECTOR,
	};
	struct bc_secret keys = { 0 };
	int err = check_settings(source, request.cipher);

	if (!err)
		err = bc_key_part_read(source->request->key, &keys, "{key_file_size}") ?:
			      bc_loopaes_layout(&source->layout, &request, &keys, source->data);
	bc_secret_clear(&keys);
	return err ?: bc_format_check_usable(source);
}

static int describe(struct bc_source *source, json_object *report)
{
	int err = unlock(source);

	if (!err && source->wants_key)
		return bc_fail(-EINVAL, "a loop-AES volume has no key but its key file, so "
					"{bcs_dump_volume_key()} has none to give");
	if (!err)
		bc_format_describe_layout(report, &source->layout,
					  bc_loopaes_key_size(&source->layout));
	return err;
}

const struct bc_format bc_format_loopaes = {
	.type = "loopaes",
	.title = "loop-AES",
	.headerless = true,
	.takes = BC_TAKES_CIPHER | BC_TAKES_KEY_BITS | BC_TAKES_OFFSETS,
	.unlock = unlock,
	.describe = describe,
};
