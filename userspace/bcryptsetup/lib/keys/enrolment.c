// SPDX-License-Identifier: GPL-2.0-or-later
/* What every kind of new key has in common. */
#include <string.h>

#include "base/host.h"
#include "base/text.h"
#include "lib/crypto/secret_sharing.h"
#include "lib/keys/key_file.h"
#include "lib/keys/kinds.h"

#define MILLISECONDS_MAX 600000

static int check_source(const struct bcs_key_params *source)
{
	if (source->more_key_files)
		return bc_fail(
			-EINVAL,
			"a key has one key file; for a second factor, use {new_key.factor_file}");
	if (source->key_file && source->key_command)
		return bc_fail(-EINVAL,
			       "give {new_key.key_file} or {new_key.key_command}, not both");
	if (source->tpm2_device || source->fido2_device)
		return bc_fail(-EINVAL, "to enrol a token, use {bcs_add_token_key()}");
	if (source->share_files || source->volume_key_file || source->token_only ||
	    (source->secret && (source->key_file || source->key_command)))
		return bc_fail(-EINVAL, "a new key comes from one of {secret}, {key_file} and "
					"{key_command}, or is asked for");
	if (!source->key_file && (source->key_file_offset || source->key_file_size))
		return bc_fail(-EINVAL, "{new_key.key_file_offset} and {new_key.key_file_size} "
					"need {new_key.key_file}");
	return 0;
}

static int check_generated(const struct bcs_enrol_params *params, const struct bcs_key *source)
{
	if (params->generate > BCS_GENERATE_SHARES || !params->deliver)
		return bc_fail(-EINVAL,
			       "{generate} takes a value of its enum, and needs {deliver}");
	if (bc_key_is_given(source))
		return bc_fail(-EINVAL, "with {generate}, the new key must be NULL");
	if (params->generate == BCS_GENERATE_SHARES &&
	    (params->threshold < 2 || params->threshold > params->share_count ||
	     params->share_count > BC_SHARES_MAX))
		return bc_fail(-EINVAL,
			       "{threshold} must be from 2 to {share_count}, which is at most %d",
			       BC_SHARES_MAX);
	return 0;
}

static int take_kdf(struct bc_kdf_request *kdf, const struct bcs_enrol_params *params)
{
	*kdf = (struct bc_kdf_request){ .milliseconds = params->milliseconds,
					.iterations = params->iterations,
					.memory_kib = params->memory_kib,
					.lanes = params->lanes };
	if (params->milliseconds > MILLISECONDS_MAX)
		return bc_fail(-EINVAL, "{milliseconds} can be %d at most", MILLISECONDS_MAX);
	if (params->pbkdf && !strcmp(params->pbkdf, "pbkdf2"))
		kdf->algorithm = BC_KDF_PBKDF2;
	else if (params->pbkdf && !strcmp(params->pbkdf, "argon2id"))
		kdf->algorithm = BC_KDF_ARGON2ID;
	else if (params->pbkdf)
		return bc_fail(-EINVAL, "{pbkdf} takes pbkdf2 or argon2id, not \"%s\"",
			       params->pbkdf);
	return bc_kdf_check(kdf);
}

int bc_enrolment_init(struct bc_enrolment *enrolment, const struct bcs_enrol_params *params,
		      struct bcs_key *source)
{
	struct bc_new_key *key = &enrolment->key;
	const char *label = params->key_label ?: "";
	int err;

	*enrolment = (struct bc_enrolment){ .params = *params,
					    .source = source,
					    .factor_source = source };
	if (params->has_slot && params->slot >= BC_SLOTS)
		return bc_fail(-EINVAL, "key slots go from 0 to %d", BC_SLOTS - 1);
	if (params->slot && !params->has_slot)
		return bc_fail(-EINVAL, "{slot} needs {has_slot}");
	key->slot = params->has_slot ? (int)params->slot : BC_ANY_SLOT;
	bc_text_copy(key->description.label, sizeof(key->description.label), label);
	err = params->generate ? check_generated(params, source) : check_source(&source->params);
	if (!err)
		err = bc_label_check(label) ?: take_kdf(&key->kdf, params);
	return err ?: bc_random(key->challenge, sizeof(key->challenge));
}

void bc_enrolment_release(struct bc_enrolment *enrolment, int err)
{
	if (!err && enrolment->is_short)
		bc_warn("the new passphrase has fewer than %d characters, so it can be guessed; "
			"replace it with several random words, by {bcs_change_key()}",
			BC_SHORT_PASSPHRASE);
	if (err && enrolment->delivered)
		bc_warn("the key that was handed over may not have been enrolled; do not rely on "
			"it");
	bc_secret_free(enrolment->key.credential);
	bc_secret_clear(&enrolment->text);
}

int bc_enrolment_take_secret(struct bc_enrolment *enrolment,
			     int (*read)(struct bc_enrolment *enrolment, struct bc_secret *secret),
			     enum bc_secret_form form)
{
	struct bc_new_key *key = &enrolment->key;
	struct bc_secret secret = { 0 }, factor;
	int err = bc_key_factor_read(enrolment->factor_source, &factor) ?: read(enrolment, &secret);

	if (!err)
		err = bc_credential_new(&key->credential, &secret, form,
					factor.size ? &factor : NULL);
	if (!err && key->credential->to_enrol < 0)
		err = bc_fail(-EINVAL, "the new secret is empty, and an empty one is refused");
	bc_secret_clear(&secret);
	bc_secret_clear(&factor);
	return err;
}

static int deliver(void *context)
{
	struct bc_enrolment *enrolment = context;
	const struct bcs_enrol_params *params = &enrolment->params;

	enrolment->delivered =
		params->deliver((const char *)enrolment->text.data, enrolment->text.size,
				enrolment->key.slot, params->deliver_user);
	return enrolment->delivered ?
		       0 :
		       bc_host_refused(-EIO,
				       "the new key could not be handed over, so no key was added");
}

int bc_enrolment_generate(struct bc_enrolment *enrolment, uint8_t *secret, unsigned int count)
{
	const struct bc_secret bytes = { secret, BC_GENERATED_SIZE };
	int err = bc_random(bytes.data, bytes.size) ?:
			  bc_secret_init(&enrolment->text, count * BC_KEYTEXT_SIZE + 1);

	enrolment->text.size = 0;
	enrolment->key.deliver = deliver;
	enrolment->key.context = enrolment;
	if (err)
		return err;
	return bc_credential_new(&enrolment->key.credential, &bytes, BC_SECRET_GENERATED, NULL);
}

void bc_enrolment_add_line(struct bc_enrolment *enrolment, const struct bc_keytext_form *form,
			   const void *payload)
{
	struct bc_secret *text = &enrolment->text;
	char *line = (char *)text->data + text->size;

	bc_keytext_write(form, line, payload);
	text->size += strlen(line);
	text->data[text->size++] = '\n';
}
