// SPDX-License-Identifier: GPL-2.0-or-later
/* Adding a key, and replacing one. */
#include <string.h>

#include "base/text.h"
#include "lib/keys/new_tokens.h"
#include "lib/ops/load.h"
#include "lib/volume/volume_key_lock.h"

static int unlock_for_adding(const struct bc_request *request, struct bc_volume *volume)
{
	struct bc_unlocking how = bc_bcrypt_unlocking(request, volume);
	int err;

	how.prompt = "Any existing passphrase";
	/*
	 * Not BCS_FORCE, which a script needs to drop the old keys: a wrong volume key loses the
	 * data.
	 */
	how.may_assume = request->flags & BCS_ASSUME_VOLUME_KEY;
	how.how_to_assume = "{BCS_ASSUME_VOLUME_KEY}";
	/* A detached header's keys can be managed while its data is elsewhere. */
	if (request->key->params.volume_key_file)
		bc_load_device(&how.data, request->volume.device, BC_DEVICE_READ);
	err = bc_keys_unlock(&how);
	bc_device_close(how.data);
	if (err || !bc_volume_key_is_assumed(volume))
		return err;
	/* That the key fits the data says nothing of a header from elsewhere. */
	if (request->volume.header)
		return bc_fail(-EKEYREJECTED,
			       "%s has no lock for this volume key, and may be another volume's "
			       "header; make a new one with {bcs_adopt(type plain)}, and the "
			       "values that {bcs_dump()} shows",
			       volume->device->path);
	if (volume->header.state != BC_STATE_LIVE)
		return bc_volume_check_no_remnant(volume);
	return bc_confirm(
		BCS_HAZARD_REPLACE_KEYS, true,
		"%s has no lock for its volume key, so the new key will replace all its other keys",
		volume->device->path);
}

/* A pipe gives its bytes only once, and the old key has kept them. */
static bool shares_factor(const struct bcs_key *old, const struct bcs_key *new)
{
	return old->params.factor_file && new->params.factor_file &&
	       !strcmp(old->params.factor_file, new->params.factor_file);
}

static bool renews(const struct bc_enrolment *enrolment)
{
	return enrolment->tokens && enrolment->tokens->params.renew;
}

static int add(const struct bc_request *request, struct bc_volume *volume,
	       struct bc_enrolment *enrolment)
{
	struct bc_new_key *key = &enrolment->key;
	int err = unlock_for_adding(request, volume) ?: bc_volume_check_label(volume, key);

	enrolment->header = &volume->header;
	if (shares_factor(request->key, enrolment->source))
		enrolment->factor_source = request->key;
	if (!err && renews(enrolment))
		err = bc_new_tokens_inherit(enrolment, volume);
	if (!err)
		err = bc_volume_next_challenge(volume, false, key->challenge) ?:
			      bc_enrolment_make(enrolment, volume->device->path);
	if (err)
		return err;
	return renews(enrolment) ? bc_volume_replace_key(volume, key) :
				   bc_volume_add_key(volume, key);
}

/* @tokens is NULL, or has its parameters. */
static int add_key(const struct bc_request *request, struct bc_new_tokens *tokens,
		   struct bcs_key *source, const struct bcs_enrol_params *enrol, int *slot)
{
	struct bc_volume *volume = NULL;
	struct bc_enrolment enrolment;
	int err = bc_take_enrolment(&enrolment, enrol, source, !tokens);

	enrolment.tokens = tokens;
	enrolment.key.unique_label = request->flags & BCS_UNIQUE_LABEL;
	if (!err && tokens)
		err = bc_new_tokens_init(&enrolment);
	if (!err && renews(&enrolment) && (enrolment.params.has_slot || enrolment.key.unique_label))
		err = bc_refuse_setting(true,
					enrolment.params.has_slot ? "{slot}" : "{BCS_UNIQUE_LABEL}",
					"with {renew_slot}");
	if (!err && enrolment.key.unique_label && !enrolment.key.description.label[0])
		err = bc_fail(-EINVAL,
			      "{BCS_UNIQUE_LABEL} goes by the key's label; give {key_label}");
	if (!err)
		err = bc_load_volume(request, &volume, BC_DEVICE_WRITE) ?:
			      add(request, volume, &enrolment);
	if (!err || bc_failed_as(BCS_LABEL_TAKEN))
		BC_GIVE(slot, enrolment.key.slot);
	bc_enrolment_release(&enrolment, err);
	return bc_unload_volume(volume, err);
}

enum bcs_status bcs_add_key(struct bcs_volume *volume, struct bcs_key *existing_key,
			    struct bcs_key *new_key, const struct bcs_enrol_params *enrol,
			    unsigned int flags, int *slot)
{
	return BC_VOLUME_CALL(volume, existing_key, flags,
			      BCS_FORCE | BCS_UNIQUE_LABEL | BCS_ASSUME_VOLUME_KEY,
			      add_key(request, NULL, BC_KEY(new_key), enrol, slot));
}

enum bcs_status bcs_add_token_key(struct bcs_volume *volume, struct bcs_key *existing_key,
				  const struct bcs_token_params *tokens, struct bcs_key *new_key,
				  const struct bcs_enrol_params *enrol, unsigned int flags,
				  int *slot)
{
	struct bc_new_tokens ours;

	return BC_VOLUME_CALL(volume, existing_key, flags, BCS_FORCE | BCS_UNIQUE_LABEL,
			      bc_params_take(&ours.params, tokens) ?:
				      add_key(request, &ours, BC_KEY(new_key), enrol, slot));
}

static int change(const struct bc_request *request, struct bc_volume *volume,
		  struct bc_enrolment *enrolment)
{
	struct bc_unlocking how = bc_bcrypt_unlocking(request, volume);
	struct bc_new_key *key = &enrolment->key;
	int twin, err;

	how.prompt = "Passphrase to change";
	how.keep_credential = true;
	err = bc_keys_unlock(&how);
	/* A new passphrase must not quietly cost the key its tokens, or its second factor. */
	if (!err && volume->keys->token.factors)
		err = bc_fail(
			-EINVAL,
			"%s: key slot %d is a token key; give it a new passphrase or PIN with "
			"{bcs_add_token_key(%s)}",
			volume->device->path, volume->keys->slot,
			bc_words("%s {renew_slot} %d", bc_shell_word(volume->device->path).text,
				 volume->keys->slot));
	if (!enrolment->source->params.factor_file ||
	    shares_factor(request->key, enrolment->source))
		enrolment->factor_source = request->key;
	if (!err && !enrolment->params.key_label)
		memcpy(key->description.label, volume->keys->sealed.slots[volume->keys->slot].label,
		       sizeof(key->description.label));
	if (!err)
		err = bc_volume_next_challenge(volume, true, key->challenge) ?:
			      bc_enrolment_make(enrolment, volume->device->path);
	if (!err)
		err = bc_volume_change_key(volume, key) ?:
			      bc_volume_find_key(volume, how.credential, &twin);
	if (!err && twin != BC_ANY_SLOT && twin != key->slot)
		bc_warn("%s: the old secret still opens key slot %d, in another spelling; remove "
			"that too",
			volume->device->path, twin);
	bc_secret_free(how.credential);
	return err;
}

static int change_key(const struct bc_request *request, struct bcs_key *source,
		      const struct bcs_enrol_params *enrol, int *slot)
{
	struct bc_volume *volume = NULL;
	struct bc_enrolment enrolment;
	int err = bc_take_enrolment(&enrolment, enrol, source, false);

	if (!err)
		err = bc_refuse_setting(enrolment.params.has_slot, "{has_slot}",
					"to a key that is replaced");
	if (!err)
		err = bc_check_key_has_slot(request->key);
	if (!err)
		err = bc_load_volume(request, &volume, BC_DEVICE_WRITE) ?:
			      change(request, volume, &enrolment);
	if (!err)
		BC_GIVE(slot, enrolment.key.slot);
	bc_enrolment_release(&enrolment, err);
	return bc_unload_volume(volume, err);
}

enum bcs_status bcs_change_key(struct bcs_volume *volume, struct bcs_key *key,
			       struct bcs_key *new_key, const struct bcs_enrol_params *enrol,
			       unsigned int flags, int *slot)
{
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE,
			      change_key(request, BC_KEY(new_key), enrol, slot));
}
