// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "lib/formats/foreign_secret.h"
#include "lib/formats/luks_tokens.h"
#include "lib/keys/key_file.h"
#include "lib/keys/volume_key.h"

static int read_header(struct bc_luks *luks, const struct bc_source *source)
{
	const char *wanted = source->request->volume.type ?: "luks";
	int err = bc_luks_read(luks, source->header);

	if (!err && strncmp(luks->layout.type, wanted, strlen(wanted)) != 0)
		return bc_fail(-ENODEV, "%s is %s, not %s; leave out {type}", source->header->path,
			       luks->layout.type, wanted);
	return bc_format_blame_type(source, "crypto_LUKS", err);
}

static int try_secret(struct bc_source *source, const void *luks, const struct bc_secret *secret)
{
	const struct bcs_key_params *key = &source->request->key->params;

	return bc_luks_unlock(luks, secret, key->has_slot ? (int)key->slot : -1,
			      &source->layout.key, &source->slot);
}

static int get_volume_key(struct bcs_key *source, const struct bc_luks *luks, struct bc_secret *key)
{
	struct bc_given_volume_key given;
	int err;

	bc_key_ignore_reading(source, "with {volume_key_file}");
	bc_ignore_setting(source->params.has_slot, "{slot}", "with {volume_key_file}");
	/* Without a key slot, LUKS2 does not say how long the key is. */
	if (!luks->key_size)
		return bc_key_file_read(source, key, source->params.volume_key_file, 0, 0) ?:
			       bc_luks_check_key(luks, key);
	err = bc_volume_key_read(source, &given, luks->key_size);
	if (!err) {
		bool is_hex = given.hex.size && !bc_luks_check_key(luks, &given.hex);

		err = bc_secret_copy(key, is_hex ? given.hex.data : given.raw.data, luks->key_size);
	}
	bc_volume_key_clear(&given);
	return err ?: bc_luks_check_key(luks, key);
}

static int get_key(struct bc_source *source, const struct bc_luks *luks)
{
	int err = bc_luks_try_tokens(source, luks);

	if (err || source->layout.key.size)
		return err;
	if (source->request->key->params.volume_key_file)
		return get_volume_key(source->request->key, luks, &source->layout.key);
	return bc_foreign_try_secrets(source, try_secret, luks);
}

static int unlock(struct bc_source *source)
{
	struct bc_layout *layout = &source->layout;
	struct bc_luks luks;
	int err = read_header(&luks, source) ?: bc_key_check_one_source(source->request->key);

	if (!err)
		err = bc_luks_layout(&luks, source->data, layout) ?: bc_format_check_usable(source);
	if (!err)
		err = get_key(source, &luks);
	if (!err && layout->delegate.what[0])
		err = bc_luks_delegate(&luks, layout);
	bc_luks_release(&luks);
	return err;
}

static void describe_slots(json_object *report, const bool slots[BC_LUKS_SLOTS])
{
	json_object *list = bc_report_array(report, "key_slots");

	for (int slot = 0; slot < BC_LUKS_SLOTS; slot++)
		if (slots[slot])
			bc_report_number(list, NULL, slot);
}

static void describe_tokens(json_object *report, const struct bc_luks *luks)
{
	json_object *list = bc_report_array(report, "tokens");
	struct bc_token tokens[BC_LUKS_TOKENS];
	size_t count = bc_tokens_list(luks, tokens);

	for (size_t i = 0; i < count; i++) {
		json_object *row = bc_report_object(list, NULL);

		bc_report_number(row, "id", tokens[i].id);
		bc_report_text(row, "type", tokens[i].type);
		describe_slots(row, tokens[i].slots);
	}
}

static void describe_header(json_object *report, const struct bc_luks *luks,
			    const struct bc_device *data)
{
	struct bc_layout layout;
	json_object *list;

	/* What cannot be mapped is still shown, perhaps with no size. */
	if (bc_luks_layout(luks, data, &layout))
		layout = luks->layout;
	bc_format_describe_layout(report, &layout, luks->key_size);
	bc_report_text(report, "label", luks->label);
	list = bc_report_array(report, "flags");
	if (layout.allow_discards)
		bc_report_text(list, NULL, "discards");
	bc_report_text_if_any(report, "integrity", layout.integrity.algorithm);
	describe_slots(report, luks->slots);
	describe_tokens(report, luks);
	bc_report_text_if_any(report, "unsupported", luks->obstacle);
}

static int describe(struct bc_source *source, json_object *report)
{
	struct bc_luks luks;
	int err = read_header(&luks, source);

	if (!err)
		describe_header(report, &luks, source->data);
	bc_luks_release(&luks);
	return err ?: source->wants_key ? unlock(source) : 0;
}

const struct bc_format bc_format_luks = {
	.type = "luks",
	.title = "LUKS",
	.takes = BC_TAKES_SLOT | BC_TAKES_VOLUME_KEY | BC_TAKES_COMMAND | BC_TAKES_TOKENS |
		 BC_TAKES_TOKEN_ID,
	.unlock = unlock,
	.describe = describe,
};
