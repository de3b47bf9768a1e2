// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/ops/convert/key_choice.h"

#include <string.h>

#include "lib/keys/ask.h"

#define TRIES 3

static uint64_t bit(int slot)
{
	return (uint64_t)1 << slot;
}

static int first_of(uint64_t slots)
{
	return __builtin_ctzll(slots);
}

static int take_more_keys(struct bc_key_choice *choice)
{
	struct bcs_key *const *key = choice->job->params.more_keys;
	int slot, err = 0;

	for (; !err && key && *key; key++) {
		err = bc_check_key_has_slot(*key) ?: choice->take(choice, *key, &slot);
		if (!err)
			choice->given |= bit(slot);
		else if ((*key)->params.key_file)
			err = bc_fail(err, "%s: %s", (*key)->params.key_file, bc_error_message());
	}
	return err;
}

static int check_drop(const struct bc_key_choice *choice)
{
	const char *path = bc_job_bands(choice->job)->path;
	uint64_t drop = choice->job->params.drop;

	if (drop & ~choice->used)
		return bc_fail(-ESRCH, "%s: key slot %d is not in use; check {drop}", path,
			       first_of(drop & ~choice->used));
	if (drop & choice->given)
		return bc_fail(
			-EINVAL,
			"%s: key slot %d is to be dropped, but its key was given; unlock with a key "
			"that stays",
			path, first_of(drop & choice->given));
	return 0;
}

static int fail_undecided(const struct bc_key_choice *choice, int slot)
{
	const char *path = bc_job_bands(choice->job)->path;

	if (!(choice->askable & bit(slot)))
		return bc_fail(
			-EEXIST,
			"%s: key slot %d (%s) cannot be kept%s; to let it go, give {drop} %d", path,
			slot, choice->describe(choice, slot).text,
			choice->job->operation == BC_REENCRYPT ?
				bc_words(" until its holder renews it with {bcs_change_key()}") :
				"",
			slot);
	return bc_fail(-EEXIST,
		       "%s: key slot %d (%s) cannot be kept without its secret; give that with "
		       "{more_keys}, or let the key go with {drop} %d",
		       path, slot, choice->describe(choice, slot).text, slot);
}

/* Only a person can drop a key by giving no secret. */
static int ask_for(struct bc_key_choice *choice, int slot)
{
	struct bcs_key key = { .params = { .has_slot = true,
					   .slot = slot,
					   .tries = 1,
					   .timeout = choice->job->request->key->params.timeout } };
	bool person = bc_ask_is_interactive();
	int opened, err;

	if (!(choice->askable & bit(slot)) || (!person && !bc_ask_is_piped()))
		return fail_undecided(choice, slot);
	if (person)
		bc_note("key slot %d (%s) can be kept only with its secret; press Enter to drop it",
			slot, choice->describe(choice, slot).text);
	for (int tries = person ? TRIES : 1;;) {
		err = choice->take(choice, &key, &opened);
		if (err != -EKEYREJECTED || !--tries)
			break;
		bc_note("%s", bc_error_message());
	}
	if (!err)
		choice->given |= bit(slot);
	if (err == -ENOKEY && person)
		return 0;
	return err == -ENOKEY || err == -ENODATA ? fail_undecided(choice, slot) : err;
}

int bc_choose_keys(struct bc_key_choice *choice)
{
	struct bc_job *job = choice->job;
	int err = take_more_keys(choice) ?: check_drop(choice);
	uint64_t others =
		job->params.only_given_keys ? 0 : choice->used & ~choice->given & ~job->params.drop;

	choice->carried = others & choice->carriable;
	for (int slot = 0; !err && slot < BC_SLOTS; slot++)
		if (others & ~choice->carried & bit(slot))
			err = ask_for(choice, slot);
	job->dropped = choice->used & ~choice->given & ~choice->carried;
	for (int slot = 0; !err && slot < BC_SLOTS; slot++)
		if (choice->used & bit(slot))
			bc_note("key slot %d (%s) %s", slot, choice->describe(choice, slot).text,
				choice->given & bit(slot)   ? "is kept" :
				choice->carried & bit(slot) ? "is carried over without its secret" :
							      "is dropped");
	return err;
}

int bc_confirm_keys(const struct bc_key_choice *choice, const char *action)
{
	const struct bc_job *job = choice->job;
	int count = __builtin_popcountll(job->dropped);
	bool unnamed = !job->params.only_given_keys && job->dropped & ~job->params.drop;

	if (choice->carried)
		bc_note("carrying a key over trusts everyone who knows its secret, and everyone who "
			"ever had a key and could write to the header, since they may have put a key "
			"of their own under its name; {drop} and {only_given_keys} narrow that");
	if (!count)
		return bc_confirm(BCS_HAZARD_CONVERT, false, "%s", action);
	return bc_confirm(BCS_HAZARD_REPLACE_KEYS, unnamed, "%s, and drops the %s listed", action,
			  count == 1 ? "key that is so" : "keys that are so");
}

uint64_t bc_choice_used_slots(const struct bc_volume *volume)
{
	uint64_t used = 0;

	for (int slot = 0; slot < BC_SLOTS; slot++)
		used |= volume->keys->sealed.slots[slot].kind ? bit(slot) : 0;
	return used;
}

struct bc_phrase bc_choice_describe_slot(const struct bc_key_choice *choice, int number)
{
	const struct bc_slot *slot = &choice->job->volume->keys->sealed.slots[number];
	const char *kind = bc_key_kind_name(slot->kind);

	return slot->label[0] ? bc_words_format("%s \"%s\"", kind, slot->label) :
				bc_words_format("%s", kind);
}

int bc_choice_unlock(const struct bc_key_choice *choice, struct bcs_key *key,
		     struct bc_volume **copy, struct bc_secret *secret)
{
	const struct bc_volume *volume = choice->job->volume;
	struct bc_phrase prompt = bc_words_format("Passphrase of key slot %u", key->params.slot);
	struct bc_unlocking how = { .key = key,
				    .prompt = key->params.has_slot ? prompt.text : NULL,
				    .no_warning = true,
				    .kept_secret = secret };
	int err = bc_volume_read(copy, volume->device, &volume->access);

	how.volume = *copy;
	if (!err)
		err = bc_keys_unlock(&how);
	/* Its slot must be the one that is listed. */
	if (!err &&
	    memcmp(&(*copy)->keys->sealed, &volume->keys->sealed, sizeof(struct bc_sealed)) != 0)
		return bc_fail(-EBUSY, "the keys of %s have just changed; try again",
			       volume->device->path);
	return err;
}
