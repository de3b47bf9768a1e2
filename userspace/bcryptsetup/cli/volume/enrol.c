// SPDX-License-Identifier: GPL-2.0-or-later
/* `add-key` and `change-key`. */
#include <string.h>
#include <unistd.h>

#include "cli/device.h"
#include "cli/output.h"
#include "cli/prompt.h"
#include "cli/volume/deliver.h"
#include "cli/volume/newkey.h"
#include "cli/volume/unlock.h"
#include "cli/volume/verbs.h"
#include "base/error.h"
#include "base/text.h"
#include "lib/crypto/secret_sharing.h"
#include "lib/volume/second_lock.h"

static struct cli_option opt_recovery = {
	.name = "recovery",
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
	.max = BC_SLOTS - 1,
	.help = "the new key's slot; --key-slot then names the old key's",
};

/* A key that we make up. It lies in locked memory. */
struct generated {
	uint8_t secret[BC_GENERATED_SIZE];
	struct bc_shares shares;
	char text[BC_SHARES_MAX * BC_KEYTEXT_SIZE];
	size_t length;
	bool delivered;
};

static int parse_shares(struct bc_slot *description)
{
	uint64_t threshold, count;

	if (bc_parse_pair(opt_shares.text, '/', bc_parse_number, &threshold, &count) ||
	    threshold < 2 || threshold > count || count > BC_SHARES_MAX)
		return bc_fail(
			-EINVAL,
			"--shares takes K/N, such as 3/5, with K from 2 to N and N at most %d",
			BC_SHARES_MAX);
	description->threshold = (uint8_t)threshold;
	description->share_count = (uint8_t)count;
	return 0;
}

static bool is_generated(void)
{
	return opt_recovery.given || opt_shares.given;
}

static int check_key_file_parts(void)
{
	if (is_generated())
		cli_options_warn(CLI_OPTIONS(&opt_new_keyfile_offset, &opt_new_keyfile_size,
					     &opt_verify_passphrase),
				 "on a key that is generated");
	if (opt_new_keyfile.given && !opt_key_file.given &&
	    (opt_keyfile_offset.given || opt_keyfile_size.given))
		return bc_fail(
			-EINVAL,
			"--keyfile-offset and --keyfile-size need --key-file; for the new key, "
			"use --new-keyfile-offset and --new-keyfile-size");
	return 0;
}

static int prepare(struct bc_new_key *key, const struct cli_call *call)
{
	/* The only label that these verbs can mean is the key's. */
	int err = cli_option_from_operand(&opt_new_keyfile, call->operands[1]) ?:
			  cli_option_from_operand(&opt_key_label, opt_label.text);
	bool named =
		opt_new_keyfile.given || opt_new_key_command.given || opt_new_factor_file.given;

	if (!err && named + !!opt_recovery.given + !!opt_shares.given > 1)
		err = bc_fail(-EINVAL, "--recovery and --shares each generate the key, so they go "
				       "with no other way of giving it");
	if (!err)
		err = check_key_file_parts() ?: cli_new_key_prepare(key);
	if (!err && opt_shares.given)
		err = parse_shares(&key->description);
	return !err && is_generated() ? cli_deliver_check() : err;
}

static int generate(struct generated *generated, struct bc_new_key *key,
		    const struct bc_volume *volume)
{
	struct bc_slot *description = &key->description;
	struct bc_secret secret = { generated->secret, sizeof(generated->secret) };
	int err = bc_random(secret.data, secret.size);

	description->kind = opt_shares.given ? BC_KEY_SHARES : BC_KEY_RECOVERY;
	if (!err && opt_shares.given)
		err = bc_shares_split(&generated->shares, secret.data, volume->header.volume_id,
				      description->threshold, description->share_count);
	memcpy(description->share_set, generated->shares.list[0].set, BC_SHARE_SET_SIZE);
	return err ?: bc_credential_new(&key->credential, &secret, BC_SECRET_GENERATED, NULL);
}

static void append_line(struct generated *generated, const struct bc_keytext_form *form,
			const void *payload)
{
	char *line = generated->text + generated->length;

	bc_keytext_write(form, line, payload);
	generated->length += strlen(line);
	generated->text[generated->length++] = '\n';
}

static int deliver(void *context)
{
	struct generated *generated = context;
	int err;

	if (opt_recovery.given)
		append_line(generated, &bc_recovery_form, generated->secret);
	for (unsigned int i = 0; i < generated->shares.count; i++)
		append_line(generated, &bc_share_form, &generated->shares.list[i]);
	err = cli_deliver(generated->text, generated->length);
	generated->delivered = !err;
	return err;
}

/* The key is printed first, so that whatever stops us, none is enrolled that nobody has. */
static int add_generated(struct bc_volume *volume, struct bc_new_key *key)
{
	struct generated *generated = bc_secret_alloc(sizeof(*generated));
	int err = generated ? generate(generated, key, volume) : -ENOMEM;

	key->deliver = deliver;
	key->context = generated;
	if (!err)
		err = bc_volume_add_key(volume, key);
	if (err && generated && generated->delivered)
		bc_warn("the key that was printed may not have been enrolled; do not rely on it");
	if (!err && isatty(STDOUT_FILENO))
		cli_note("this is key slot %d, and is shown only now; keep it away from the volume",
			 key->slot);
	bc_secret_free(generated);
	return err;
}

static int unlock_for_adding(struct bc_volume *volume, const char *name)
{
	struct cli_unlocking how = {
		.prompt = "Any existing passphrase",
		.any_slot = !opt_new_key_slot.given,
		/* A script needs it to drop the old keys, and a wrong volume key would lose the data. */
		.force_counts = opt_batch.given ? "at a terminal, without -q" : NULL,
	};
	int err;

	/* A detached header's keys can be managed while its data is elsewhere. */
	if (opt_volume_key_file.given)
		cli_device_open(&how.data, name, BC_DEVICE_READ);
	err = cli_volume_unlock_as(volume, &how);
	bc_device_close(how.data);
	if (err || !bc_volume_key_is_assumed(volume))
		return err;
	/* That the key fits the data says nothing of a header from elsewhere. */
	if (opt_header.given)
		return bc_fail(
			-EKEYREJECTED,
			"%s has no lock for this volume key, and may be another volume's header; make "
			"a new one with `bcryptsetup adopt --type plain`, and the values that `dump` shows",
			volume->device->path);
	if (volume->header.state != BC_STATE_LIVE)
		return bc_volume_check_no_remnant(volume);
	return cli_confirm(true,
			   "%s has no lock for its volume key, so the new key will replace all its "
			   "other keys",
			   volume->device->path);
}

static int add(struct bc_volume *volume, struct bc_new_key *key, const char *name)
{
	const struct cli_option *slot = opt_new_key_slot.given ? &opt_new_key_slot : &opt_key_slot;
	int err = unlock_for_adding(volume, name);

	if (err)
		return err;
	if (slot->given)
		key->slot = (int)slot->number;
	if (is_generated())
		return add_generated(volume, key);
	err = bc_volume_next_challenge(volume, false, key->challenge);
	if (!err)
		err = cli_new_key_read(key, volume->device->path);
	return err ?: bc_volume_add_key(volume, key);
}

static int change(struct bc_volume *volume, struct bc_new_key *key)
{
	struct cli_unlocking how = { .prompt = "Passphrase to change", .keep_credential = true };
	int twin, err = cli_volume_unlock_as(volume, &how);

	/* A new passphrase must not quietly cost the key its second factor. */
	if (!err && !opt_new_factor_file.given)
		err = cli_option_from_operand(&opt_new_factor_file, opt_factor_file.text);

	if (!err && !opt_key_label.given)
		memcpy(key->description.label, volume->keys->sealed.slots[volume->keys->slot].label,
		       sizeof(key->description.label));
	if (!err)
		err = bc_volume_next_challenge(volume, true, key->challenge);
	if (!err)
		err = cli_new_key_read(key, volume->device->path);
	if (!err)
		err = bc_volume_change_key(volume, key);
	if (!err)
		err = bc_volume_find_key(volume, how.credential, &twin);
	if (!err && twin != BC_ANY_SLOT && twin != key->slot)
		bc_warn("%s: the old secret still opens key slot %d, in another spelling; remove "
			"that too",
			volume->device->path, twin);
	bc_secret_free(how.credential);
	return err;
}

static int run(const struct cli_call *call, bool replacing)
{
	struct bc_volume *volume = NULL;
	struct bc_new_key key = { 0 };
	int err =
		prepare(&key, call) ?: cli_volume_load(&volume, call->operands[0], BC_DEVICE_WRITE);

	if (!err)
		err = replacing ? change(volume, &key) : add(volume, &key, call->operands[0]);
	bc_secret_free(key.credential);
	return cli_volume_close(volume, err);
}

static int run_add_key(const struct cli_call *call)
{
	return run(call, false);
}

static int run_change_key(const struct cli_call *call)
{
	return run(call, true);
}

const struct cli_verb verb_add_key = {
	.name = "add-key",
	.alias = "luksAddKey",
	.operands = "DEV [NEWKEYFILE]",
	.summary = "add a passphrase or another kind of key",
	.details =
		"Any existing key allows it, and so does the volume key. From a pipe, the first line "
		"is the existing key and the second is the new one. A volume holds 64 keys.",
	.example = "bcryptsetup add-key /dev/sdb1 --key-label alice\n"
		   "bcryptsetup add-key /dev/sdb1 --recovery\n"
		   "bcryptsetup add-key /dev/sdb1 --shares 3/5",
	.options = CLI_OPTIONS(&opt_recovery, &opt_shares, CLI_NEW_KEY_OPTIONS, &opt_label,
			       &opt_new_key_slot, CLI_UNLOCK_OPTIONS, &opt_volume_key_file,
			       &opt_header, &opt_force),
	.run = run_add_key,
};

const struct cli_verb verb_change_key = {
	.name = "change-key",
	.alias = "luksChangeKey",
	.operands = "DEV [NEWKEYFILE]",
	.summary = "replace a key, keeping its slot, label and factor file",
	.details =
		"If it is cut short, the old key or the new one works. Give the same secret again "
		"to change only its KDF cost.",
	.example = "bcryptsetup change-key /dev/sdb1",
	.options = CLI_OPTIONS(CLI_NEW_KEY_OPTIONS, &opt_label, CLI_UNLOCK_OPTIONS, &opt_header,
			       &opt_force),
	.run = run_change_key,
};
