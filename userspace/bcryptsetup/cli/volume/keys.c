// SPDX-License-Identifier: GPL-2.0-or-later
/* `list-keys`, `remove-key` and `kill-slot`. */
#include <stdio.h>

#include "cli/prompt.h"
#include "cli/volume/describe.h"
#include "cli/volume/unlock.h"
#include "cli/volume/verbs.h"
#include "base/error.h"
#include "base/text.h"
#include "lib/volume/change.h"

static int print_keys(const struct bc_volume *volume)
{
	json_object *report = json_object_new_array();

	for (int i = 0; i < BC_SLOTS; i++) {
		const struct bc_slot *slot = &volume->keys->sealed.slots[i];
		json_object *row;
		char shares[8];

		if (!slot->kind)
			continue;
		row = cli_report_object(report, NULL);
		snprintf(shares, sizeof(shares), "%u/%u", slot->threshold, slot->share_count);
		cli_report_number(row, "slot", i);
		cli_report_text(row, "kind", bc_key_kind_name(slot->kind));
		cli_report_text(row, "shares", slot->kind == BC_KEY_SHARES ? shares : NULL);
		cli_describe_profile(row, &volume->header.profiles[slot->profile]);
		cli_report_bool(row, "given", i == volume->keys->slot);
		cli_report_text(row, "label", slot->label);
	}
	return cli_report_print(report);
}

static int run_list_keys(const struct cli_call *call)
{
	struct bc_volume *volume;
	int err = cli_volume_load(&volume, call->operands[0], BC_DEVICE_READ);

	if (!err)
		err = cli_volume_unlock(volume);
	return cli_volume_close(volume, err ?: print_keys(volume));
}

const struct cli_verb verb_list_keys = {
	.name = "list-keys",
	.operands = "DEV",
	.summary = "show each key's slot, kind, KDF cost and label",
	.details = "It takes a key, because without one nobody can even count them.",
	.example = "bcryptsetup list-keys /dev/sdb1",
	.options = CLI_OPTIONS(&opt_json, &opt_header, &opt_force, CLI_UNLOCK_OPTIONS,
			       &opt_volume_key_file),
	.run = run_list_keys,
};

static int remove_slot(struct bc_volume *volume, int slot)
{
	const struct bc_sealed *sealed = &volume->keys->sealed;
	bool last = bc_slots_used(sealed) == 1;
	int err = 0;

	if (!sealed->slots[slot].kind)
		return bc_fail(-EINVAL,
			       "%s: key slot %d is not in use; see `bcryptsetup list-keys`",
			       volume->device->path, slot);
	if (last)
		err = cli_confirm(
			true,
			"this is the last key of %s, and without it the data is lost for ever",
			volume->device->path);
	return err ?: bc_volume_remove_key(volume, slot, last);
}

static int run_remove_key(const struct cli_call *call)
{
	struct cli_unlocking how = { .prompt = "Passphrase to remove", .keep_credential = true };
	struct bc_volume *volume = NULL;
	int twin, err = cli_option_from_operand(&opt_key_file, call->operands[1]);

	if (!err)
		err = cli_volume_load(&volume, call->operands[0], BC_DEVICE_WRITE);
	if (!err)
		err = cli_volume_unlock_as(volume, &how);
	if (!err)
		err = remove_slot(volume, volume->keys->slot);
	if (!err)
		err = bc_volume_find_key(volume, how.credential, &twin);
	if (!err && twin != BC_ANY_SLOT)
		bc_warn("%s: that secret still opens key slot %d, in another spelling; run "
			"remove-key again",
			volume->device->path, twin);
	bc_secret_free(how.credential);
	return cli_volume_close(volume, err);
}

const struct cli_verb verb_remove_key = {
	.name = "remove-key",
	.alias = "luksRemoveKey",
	.operands = "DEV [KEYFILE]",
	.summary = "remove the key that is given",
	.details = "Removing the last key erases the volume, and asks first. Header backups made "
		   "earlier still hold the key.",
	.example = "bcryptsetup remove-key /dev/sdb1",
	.options = CLI_OPTIONS(&opt_header, &opt_force, CLI_UNLOCK_OPTIONS),
	.run = run_remove_key,
};

static int run_kill_slot(const struct cli_call *call)
{
	struct cli_unlocking how = { .prompt = "Any passphrase" };
	struct bc_volume *volume;
	uint64_t slot;
	int err;

	if (bc_parse_number(call->operands[1], &slot) || slot >= BC_SLOTS)
		return bc_fail(-EINVAL, "\"%s\" is not a key slot; they go from 0 to %d",
			       call->operands[1], BC_SLOTS - 1);
	err = cli_volume_load(&volume, call->operands[0], BC_DEVICE_WRITE);
	if (!err)
		err = cli_volume_unlock_as(volume, &how);
	return cli_volume_close(volume, err ?: remove_slot(volume, (int)slot));
}

const struct cli_verb verb_kill_slot = {
	.name = "kill-slot",
	.alias = "luksKillSlot",
	.operands = "DEV SLOT",
	.summary = "remove a key by its slot number",
	.details = "Any key allows it, so a forgotten or stolen one can be removed.",
	.example = "bcryptsetup kill-slot /dev/sdb1 2",
	.options = CLI_OPTIONS(&opt_header, &opt_force, CLI_UNLOCK_OPTIONS, &opt_volume_key_file),
	.run = run_kill_slot,
};
