// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/luks_header.h"

#include <string.h>

#include "cli/foreign/foreign.h"
#include "cli/foreign/formats/secret.h"
#include "cli/foreign/formats/token.h"
#include "cli/verb.h"
#include "cli/volume/unlock.h"
#include "cli/volume/volume_key.h"
#include "base/error.h"
#include "lib/foreign/libcryptsetup.h"

static int read_header(struct bc_luks *luks, struct bc_device *header)
{
	const char *wanted = opt_type.text ?: "luks";
	int err = bc_luks_read(luks, header);

	if (!err && strncmp(luks->layout.type, wanted, strlen(wanted)) != 0)
		return bc_fail(-ENODEV, "%s is %s, not %s; leave out --type", header->path,
			       luks->layout.type, wanted);
	return cli_foreign_blame_type(header, cli_luks.title, err);
}

struct attempt {
	const struct bc_luks *luks;
	struct bc_secret *key;
};

static int try_secret(const struct bc_secret *secret, void *context)
{
	const struct attempt *attempt = context;

	return bc_luks_unlock(attempt->luks, secret,
			      opt_key_slot.given ? (int)opt_key_slot.number : -1, attempt->key,
			      NULL);
}

static int get_volume_key(const struct bc_luks *luks, struct bc_secret *key)
{
	struct cli_volume_key given;
	int err;

	cli_secret_warn_unused("with --volume-key-file");
	cli_options_warn(CLI_OPTIONS(&opt_key_slot), "with --volume-key-file");
	/* Without a key slot, LUKS2 does not say how long the key is. */
	if (!luks->key_size)
		return cli_key_file_read(key, opt_volume_key_file.text, 0, 0) ?:
			       bc_luks_check_key(luks, key);
	err = cli_volume_key_read(&given, luks->key_size);
	if (!err) {
		bool is_hex = given.hex.size && !bc_luks_check_key(luks, &given.hex);

		err = bc_secret_copy(key, is_hex ? given.hex.data : given.raw.data, luks->key_size);
	}
	cli_volume_key_clear(&given);
	return err ?: bc_luks_check_key(luks, key);
}

static int get_key(const struct bc_luks *luks, const char *name, struct bc_secret *key)
{
	int err = cli_tokens_try(luks, name, key);

	if (err || key->size)
		return err;
	if (opt_volume_key_file.given)
		return get_volume_key(luks, key);
	return cli_foreign_try_secrets(name, try_secret, &(struct attempt){ luks, key });
}

static int unlock(const struct cli_foreign_job *job, struct bc_layout *layout)
{
	struct bc_luks luks;
	int err = read_header(&luks, job->header);

	if (!err)
		err = cli_foreign_check_one_secret();
	if (!err)
		err = bc_luks_layout(&luks, job->data, layout) ?:
			      cli_foreign_check_usable(job, layout);
	if (!err)
		err = get_key(&luks, job->data->path, &layout->key);
	if (!err && layout->delegate.what[0])
		bc_cryptsetup_delegate(layout, &luks.context);
	bc_luks_release(&luks);
	return err;
}

static void describe_slots(json_object *report, const bool slots[BC_LUKS_SLOTS])
{
	json_object *list = cli_report_array(report, "key_slots");

	for (int slot = 0; slot < BC_LUKS_SLOTS; slot++)
		if (slots[slot])
			cli_report_number(list, NULL, slot);
}

static void describe_tokens(json_object *report, const struct bc_luks *luks)
{
	json_object *list = cli_report_array(report, "tokens");
	struct bc_token tokens[BC_LUKS_TOKENS];
	size_t count = bc_tokens_list(luks, tokens);

	for (size_t i = 0; i < count; i++) {
		json_object *row = cli_report_object(list, NULL);

		cli_report_number(row, "id", tokens[i].id);
		cli_report_text(row, "type", tokens[i].type);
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
	cli_foreign_describe(report, &layout, luks->key_size);
	cli_report_text(report, "label", luks->label);
	list = cli_report_array(report, "flags");
	if (layout.allow_discards)
		cli_report_text(list, NULL, "discards");
	cli_report_text(report, "integrity",
			layout.integrity.algorithm[0] ? layout.integrity.algorithm : NULL);
	describe_slots(report, luks->slots);
	describe_tokens(report, luks);
	cli_report_text(report, "unsupported", luks->obstacle[0] ? luks->obstacle : NULL);
}

static int describe(const struct cli_foreign_job *job, json_object *report)
{
	struct bc_luks luks;
	int err = read_header(&luks, job->header);

	if (!err)
		describe_header(report, &luks, job->data);
	bc_luks_release(&luks);
	return err;
}

const struct cli_foreign cli_luks = {
	.title = "LUKS",
	.options = CLI_OPTIONS(&opt_key_slot, &opt_volume_key_file, &opt_key_command,
			       CLI_TOKEN_OPTIONS),
	.unlock = unlock,
	.describe = describe,
};
