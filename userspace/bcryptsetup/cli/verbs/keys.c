// SPDX-License-Identifier: GPL-2.0-or-later
/* The verbs that add, replace, remove and list keys. */
#include <unistd.h>

#include "base/text.h"
#include "cli/deliver.h"
#include "cli/library.h"
#include "cli/options/new_token.h"

#define SHARES_MAX 255

static struct cli_option opt_recovery = {
	.name = "recovery",
	.alias = "recovery-key",
	.help = "generate a recovery key, and print it",
};

static struct cli_option opt_shares = {
	.name = "shares",
	.kind = CLI_TEXT,
	.value_name = "K/N",
	.help = "generate a key in N shares, any K of which open the volume",
};

static struct cli_option opt_new_key_slot = {
	.name = "new-key-slot",
	.kind = CLI_NUMBER,
	.value_name = "N",
	.max = BCS_SLOTS - 1,
	.help = "the new key's slot; --key-slot then names the old key's",
};

static struct cli_option opt_if_missing = {
	.name = "if-missing",
	.help = "succeed and add nothing if a key has that --key-label already",
};

/* With --json, the slot that a verb has changed. */
static int report_slot(int slot, const bool *added)
{
	json_object *report;

	if (!opt_json.given)
		return 0;
	report = json_object_new_object();
	bc_report_number(report, "slot", slot);
	if (added)
		bc_report_bool(report, "added", *added);
	return cli_report_change(report);
}

static int take_keys(struct cli_call *call)
{
	/* The only label that these verbs can mean is the key's. */
	int err = cli_option_set_if_any(&opt_new_keyfile, call->operands[1]) ?:
			  cli_option_set_if_any(&opt_key_label, opt_label.text);

	if (!err && opt_new_keyfile.given && !opt_key_file.given &&
	    (opt_keyfile_offset.given || opt_keyfile_size.given))
		return bc_fail(-EINVAL,
			       "--keyfile-offset and --keyfile-size need --key-file; for the new "
			       "key, use --new-keyfile-offset and --new-keyfile-size");
	return err ?: cli_take_volume(call, call->operands[0]) ?: cli_take_new_key(call);
}

static int take_generation(struct bcs_enrol_params *enrol, const char *device, bool tokens)
{
	bool named = tokens || opt_new_keyfile.given || opt_new_key_command.given ||
		     opt_new_factor_file.given;
	uint64_t threshold = 0, count = 0;

	if (!opt_recovery.given && !opt_shares.given)
		return 0;
	if (named || (opt_recovery.given && opt_shares.given))
		return bc_fail(-EINVAL, "--recovery and --shares each generate the key, so they go "
					"with no other way of giving it");
	cli_options_warn(
		CLI_OPTIONS(&opt_new_keyfile_offset, &opt_new_keyfile_size, &opt_verify_passphrase),
		"on a key that is generated");
	if (opt_shares.given &&
	    (bc_parse_pair(opt_shares.text, '/', bc_parse_number, &threshold, &count) ||
	     threshold < 2 || threshold > count || count > SHARES_MAX))
		return bc_fail(
			-EINVAL,
			"--shares takes K/N, such as 3/5, with K from 2 to N and N at most %d",
			SHARES_MAX);
	enrol->generate = opt_shares.given ? BCS_GENERATE_SHARES : BCS_GENERATE_RECOVERY_KEY;
	enrol->threshold = threshold;
	enrol->share_count = count;
	enrol->deliver = cli_deliver;
	enrol->deliver_user = enrol;
	return cli_deliver_check(device);
}

static int run_add_key(struct cli_call *call)
{
	/*
	 * A script needs --force to drop the old keys, so there it cannot vouch for a volume key
	 * too.
	 */
	unsigned int flags = cli_flags() | (opt_if_missing.given ? BCS_UNIQUE_LABEL : 0) |
			     (opt_force.given && !opt_batch.given ? BCS_ASSUME_VOLUME_KEY : 0);
	struct bcs_token_params tokens;
	bool with_tokens = cli_take_token_params(&tokens);
	struct bcs_enrol_params enrol;
	enum bcs_status status;
	int slot, err = 0;

	/* Alone, --key-slot is the new key's. */
	if (!opt_new_key_slot.given) {
		err = cli_option_set_if_any(&opt_new_key_slot, opt_key_slot.text);
		cli_option_forget(&opt_key_slot);
	}
	err = err ?: take_keys(call);
	enrol = cli_enrol_params(&opt_new_key_slot);
	err = err ?: take_generation(&enrol, call->operands[0], with_tokens);
	if (err)
		return err;
	if (with_tokens)
		status = bcs_add_token_key(call->volume, call->key, &tokens, call->new_key, &enrol,
					   flags & ~BCS_ASSUME_VOLUME_KEY, &slot);
	else
		status = bcs_add_key(call->volume, call->key, call->new_key, &enrol, flags, &slot);
	if (status && status != BCS_LABEL_TAKEN)
		return cli_check(status);
	/* A generated key has been printed with its report. */
	if (opt_json.given)
		return !status && enrol.generate ? 0 : report_slot(slot, &(bool){ !status });
	if (status)
		bc_note("key slot %d has that label already, so no key was added", slot);
	else if (enrol.generate)
		bc_note("added key slot %d; its key is shown only this once, so keep it, away from "
			"the volume",
			slot);
	else if (tokens.renew)
		bc_note("renewed key slot %d", slot);
	else
		bc_note("added key slot %d%s", slot,
			with_tokens ? "; if /etc/bcrypttab has this volume, rebuild the initramfs" :
				      "");
	return 0;
}

const struct cli_verb verb_add_key = {
	.name = "add-key",
	.alias = "luksAddKey",
	.operands = "DEV [NEWKEYFILE]",
	.summary = "add a passphrase or another kind of key",
	.details =
		"It needs any existing key, or the volume key. From a pipe, the first line is "
		"the existing key and the second is the new one, and then come any PINs. A volume "
		"holds 64 keys. Here --tpm2-device, --fido2-device and --tang enrol a token; given "
		"together, they make one key that needs them all.",
	.example = "bcryptsetup add-key /dev/sdb1 --key-label alice\n"
		   "bcryptsetup add-key /dev/sdb1 --recovery\n"
		   "bcryptsetup add-key /dev/sdb1 --shares 3/5\n"
		   "bcryptsetup add-key /dev/sdb1 --tpm2-device auto --tpm2-with-pin",
	.options =
		CLI_OPTIONS(&opt_recovery, &opt_shares, CLI_NEW_KEY_OPTIONS, CLI_NEW_TOKEN_OPTIONS,
			    &opt_unlock_tpm2_device, &opt_unlock_fido2_device, &opt_label,
			    &opt_if_missing, &opt_new_key_slot, CLI_UNLOCK_OPTIONS,
			    &opt_volume_key_file, &opt_header, &opt_force),
	.run = run_add_key,
};

static int run_change_key(struct cli_call *call)
{
	int slot, err = take_keys(call);
	const struct bcs_enrol_params enrol = cli_enrol_params(NULL);

	if (!err)
		err = cli_check(bcs_change_key(call->volume, call->key, call->new_key, &enrol,
					       cli_flags(), &slot));
	return err ?: report_slot(slot, NULL);
}

const struct cli_verb verb_change_key = {
	.name = "change-key",
	.alias = "luksChangeKey",
	.operands = "DEV [NEWKEYFILE]",
	.summary = "replace a key, keeping its slot, label and factor file",
	.details = "If it is cut short, the old key or the new one works. Give the same secret "
		   "again to change only its KDF cost.",
	.example = "bcryptsetup change-key /dev/sdb1",
	.options = CLI_OPTIONS(CLI_NEW_KEY_OPTIONS, &opt_label, CLI_UNLOCK_OPTIONS, &opt_header,
			       &opt_force),
	.run = run_change_key,
};

static int run_remove_key(struct cli_call *call)
{
	int slot, err = cli_option_set_if_any(&opt_key_file, call->operands[1]) ?:
				cli_take_volume(call, call->operands[0]);

	if (!err)
		err = cli_check(bcs_remove_key(call->volume, call->key, cli_flags(), &slot));
	return err ?: report_slot(slot, NULL);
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

static int run_kill_slot(struct cli_call *call)
{
	const char *number = call->operands[1];
	uint64_t value = 0;
	int slot, err;

	if (!number == !opt_key_label.given)
		return bc_fail(-EINVAL, "kill-slot takes either a slot's number or --key-label; "
					"usage: bcryptsetup kill-slot DEV [SLOT]");
	if (number && (bc_parse_number(number, &value) || value >= BCS_SLOTS))
		return bc_fail(-EINVAL, "\"%s\" is not a key slot; they go from 0 to %d", number,
			       BCS_SLOTS - 1);
	slot = (int)value;
	err = cli_take_volume(call, call->operands[0]);
	if (!err)
		err = cli_check(number ? bcs_kill_slot(call->volume, call->key, slot, cli_flags()) :
					 bcs_kill_label(call->volume, call->key, opt_key_label.text,
							cli_flags(), &slot));
	return err ?: report_slot(slot, NULL);
}

const struct cli_verb verb_kill_slot = {
	.name = "kill-slot",
	.alias = "luksKillSlot",
	.operands = "DEV [SLOT]",
	.summary = "remove a key by its slot number or its label",
	.details = "It needs any one key, so a forgotten or stolen one can be removed. With "
		   "--key-label, exactly one key must have that label.",
	.example = "bcryptsetup kill-slot /dev/sdb1 2\n"
		   "bcryptsetup kill-slot /dev/sdb1 --key-label alice",
	.options = CLI_OPTIONS(&opt_key_label, &opt_header, &opt_force, CLI_UNLOCK_OPTIONS,
			       &opt_volume_key_file),
	.run = run_kill_slot,
};

static int run_list_keys(struct cli_call *call)
{
	int err = cli_take_volume(call, call->operands[0]);

	if (err)
		return err;
	return cli_check_and_print(
		call, bcs_list_keys(call->volume, call->key, cli_flags(), &call->json));
}

const struct cli_verb verb_list_keys = {
	.name = "list-keys",
	.operands = "DEV",
	.summary = "show each key's slot, kind, KDF cost and label",
	.details =
		"It takes a key, because without one nobody can even count those that no token holds.",
	.example = "bcryptsetup list-keys /dev/sdb1",
	.options = CLI_OPTIONS(&opt_header, &opt_force, CLI_UNLOCK_OPTIONS, &opt_volume_key_file),
	.run = run_list_keys,
};
