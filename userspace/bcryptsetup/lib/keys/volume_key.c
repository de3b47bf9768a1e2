// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/keys/volume_key.h"

#include "lib/cipher/key_test.h"
#include "lib/crypto/key_search.h"
#include "lib/keys/key_file.h"
#include "lib/keys/kinds.h"
#include "lib/volume/volume_key_lock.h"

int bc_volume_key_read(struct bcs_key *source, struct bc_given_volume_key *key, size_t size)
{
	const char *path = source->params.volume_key_file;
	struct bc_sheet sheet = { 0 };
	int err;

	*key = (struct bc_given_volume_key){ 0 };
	err = bc_key_volume_text_read(source, &key->raw, size);
	if (!err && key->raw.size < size)
		return bc_fail(-EINVAL,
			       "%s has only %zu bytes, and the volume key has %zu; check the file",
			       path, key->raw.size, size);
	if (!err)
		err = bc_sheet_open(&sheet, key->raw) ?: bc_secret_init(&key->hex, size);
	if (!err && !bc_sheet_find_hex(&sheet, key->hex))
		bc_secret_clear(&key->hex);
	if (!err)
		key->raw.size = size;
	bc_sheet_close(&sheet);
	return err;
}

void bc_volume_key_clear(struct bc_given_volume_key *key)
{
	bc_secret_clear(&key->raw);
	bc_secret_clear(&key->hex);
}

/* 1 if the data shows that the assumed key is right, and 0 if it does not. */
static int fits(const struct bc_volume *volume, struct bc_device *data)
{
	struct bc_layout layout;
	int result = bc_volume_layout(volume, data, &layout) ?: bc_cipher_key_fits(&layout, data);

	bc_layout_clear(&layout);
	/* A cipher that only the kernel has. */
	return result == -EOPNOTSUPP ? 0 : result;
}

static int assume(const struct bc_unlocking *how, struct bc_secret key)
{
	struct bc_volume *volume = how->volume;
	const char *path = volume->device->path;
	int result = bc_volume_assume_key(volume, key);

	if (result)
		return result;
	if (!how->data)
		return bc_fail_as(BCS_WRONG_SECRET,
				  "%s: the volume key is wrong, or the volume has no lock for it; "
				  "check the file, or use another key",
				  path);
	result = fits(volume, how->data);
	if (result < 0)
		return result;
	if (result)
		bc_warn("%s has no lock for this volume key, so its header is not authenticated; "
			"the key does fit the start of the data",
			path);
	else if (how->may_assume)
		bc_warn("%s: nothing shows that this volume key is right, and the header is not "
			"authenticated; a wrong key reads garbage, and writing with it destroys "
			"data",
			path);
	else
		return bc_fail_as(
			BCS_WRONG_SECRET,
			"%s: the volume key seems wrong, since it opens no lock and the data does "
			"not confirm it; check the file, or if you are sure, give %s",
			path, bc_words_of(how->how_to_assume ?: "{BCS_FORCE}"));
	return 0;
}

static bool is_offered(const struct bcs_key_params *params)
{
	return params->volume_key_file;
}

/*
 * If it opens no lock sector, the key is taken on trust: where it fits the data, or the caller
 * insists.
 */
static int unlock(struct bc_unlocking *how)
{
	static const char when[] = "with {volume_key_file}";
	const struct bcs_key_params *params = &how->key->params;
	struct bc_volume *volume = how->volume;
	struct bc_given_volume_key key;
	int result = bc_refuse_setting(params->factor_file, "{factor_file}", when) ?:
			     bc_refuse_setting(params->has_slot, "{slot}", when);

	if (result)
		return result;
	bc_key_ignore_reading(how->key, when);
	result = bc_volume_key_read(how->key, &key, volume->header.suite.key_size);
	if (!result && key.hex.size)
		result = bc_volume_unlock_by_key(volume, key.hex);
	if (!result)
		result = bc_volume_unlock_by_key(volume, key.raw);
	if (!result)
		result = assume(how, key.hex.size ? key.hex : key.raw);
	bc_volume_key_clear(&key);
	if (result >= 0)
		return 0;
	bc_secret_free(volume->keys);
	volume->keys = NULL;
	return result;
}

const struct bc_key_methods bc_volume_key_methods = { .is_offered = is_offered, .unlock = unlock };
