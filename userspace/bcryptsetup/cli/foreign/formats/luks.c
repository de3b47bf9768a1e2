// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/luks.h"

#include <libcryptsetup.h>
#include <string.h>

#include "cli/foreign/foreign.h"
#include "cli/foreign/formats/secret.h"
#include "cli/verb.h"
#include "cli/volume/volume_key.h"
#include "lib/base/error.h"
#include "lib/keys/memory_hard.h"

static int read_header(struct bc_luks *luks, const struct bc_device *header)
{
	const char *wanted = opt_type.text ?: "luks";
	int err = bc_luks_read(luks, header);

	if (!err && strncmp(luks->layout.type, wanted, strlen(wanted)) != 0)
		return bc_fail(-ENODEV, "%s is %s, not %s; leave out --type", header->path,
			       luks->layout.type, wanted);
	return err;
}

static int unlock_in_turn(const struct bc_luks *luks, const struct bc_secret *secret, int wanted,
			  struct bc_secret *key)
{
	uint32_t least_kib = UINT32_MAX, most_kib = 0;
	struct bc_memory_hard_lock lock;
	int err;

	for (int slot = 0; slot < BC_LUKS_SLOTS; slot++) {
		struct crypt_pbkdf_type kdf = { 0 };

		if (!luks->slots[slot] || (wanted >= 0 && slot != wanted))
			continue;
		crypt_keyslot_get_pbkdf(luks->context, slot, &kdf);
		least_kib = MIN(least_kib, kdf.max_memory_kb);
		most_kib = MAX(most_kib, kdf.max_memory_kb);
	}
	if (!most_kib)
		return bc_luks_unlock(luks, secret, wanted, key);
	lock = bc_memory_hard_lock();
	err = bc_memory_hard_check(least_kib);
	if (err)
		err = bc_fail(err, "%s: %s", luks->header->path, bc_error_message());
	else
		err = bc_luks_unlock(luks, secret, wanted, key);
	bc_memory_hard_unlock(lock);
	return err;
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
	int err, slot = opt_key_slot.given ? (int)opt_key_slot.number : -1;
	unsigned int attempt = 0;

	if (opt_volume_key_file.given)
		return get_volume_key(luks, key);
	if (opt_key_file.given)
		cli_options_warn(CLI_OPTIONS(&opt_tries), "with --key-file");
	do {
		struct bc_secret secret = { 0 };

		err = cli_foreign_secret(&secret, opt_key_file.text, name) ?:
			      unlock_in_turn(luks, &secret, slot, key);
		if (err == -EKEYREJECTED)
			cli_hint_at_key_file(secret, false);
		bc_secret_clear(&secret);
	} while (cli_secret_retry(err, ++attempt));
	return err;
}

static int unlock(struct bc_device *header, struct bc_device *data, struct bc_layout *layout)
{
	struct bc_luks luks;
	int err = read_header(&luks, header);

	if (!err)
		err = cli_foreign_check_one_secret();
	if (!err)
		err = bc_luks_layout(&luks, data, layout);
	if (!err)
		err = get_key(&luks, data->path, &layout->key);
	bc_luks_release(&luks);
	return err;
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
	list = cli_report_array(report, "key_slots");
	for (int slot = 0; slot < BC_LUKS_SLOTS; slot++)
		if (luks->slots[slot])
			cli_report_number(list, NULL, slot);
	cli_report_text(report, "unsupported", luks->obstacle[0] ? luks->obstacle : NULL);
}

static int describe(struct bc_device *header, struct bc_device *data, json_object *report)
{
	struct bc_luks luks;
	int err = read_header(&luks, header);

	if (!err)
		describe_header(report, &luks, data);
	bc_luks_release(&luks);
	return err;
}

const struct cli_foreign cli_luks = {
	.title = "LUKS",
	.options = CLI_OPTIONS(&opt_key_slot, &opt_volume_key_file),
	.unlock = unlock,
	.describe = describe,
};
