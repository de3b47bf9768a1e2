// SPDX-License-Identifier: GPL-2.0-or-later
/* Making a key that tokens hold, and proving that they give it back. */
#include <string.h>

#include <openssl/crypto.h>

#include "base/host.h"
#include "base/status.h"
#include "lib/keys/ask.h"
#include "lib/keys/key_file.h"
#include "lib/keys/new_tokens.h"
#include "lib/keys/passphrase.h"
#include "lib/tokens/token_set.h"

struct work {
	struct bc_enrolment *enrolment;
	struct bc_token_set *set;
	struct bc_secret passphrase, factor_file;
};

/* Gives a failure of the set the volume's name, and its status. */
static int blame(const struct bc_token_set *set, int err)
{
	if (err == -EKEYREJECTED && bc_status_errno(set->status) == EKEYREJECTED)
		return bc_fail_as(set->status, "%s: no key was added: %s", set->name,
				  bc_error_message());
	return err ? bc_fail(err, "%s: no key was added: %s", set->name, bc_error_message()) : 0;
}

/* A renewal keeps a security key's credential, so that no other can be enrolled by mistake. */
static bool is_new(const struct work *work, enum bc_factor kind)
{
	return kind != BC_FACTOR_FIDO2 || !work->enrolment->tokens->params.renew;
}

static int survey(struct work *work)
{
	struct bc_token_set *set = work->set;
	const struct bc_tang_part *tang = &set->record.tang;
	bool unconfirmed = bc_token_needs(&set->record, BC_FACTOR_TANG) && !tang->thumbprint[0];
	int err = 0;

	bc_for_each_token(kind, &set->record)
		if (!err)
			err = bc_token_set_run(
				set, kind, is_new(work, kind) ? BC_TOKEN_SURVEY : BC_TOKEN_PROBE);
	if (err && set->failed == BC_FACTOR_TANG && set->status == BCS_WRONG_TOKEN &&
	    !work->enrolment->tokens->params.tang_thumbprint)
		err = bc_fail(err, "%s; if its keys were rotated, give {tang_thumbprint}",
			      bc_error_message());
	if (err || !unconfirmed)
		return blame(set, err);
	return bc_confirm(
		BCS_HAZARD_TRUST_SERVER, true,
		"the Tang server %s has the thumbprint %s, which must be what tang-show-keys "
		"prints on the server itself",
		tang->url, tang->thumbprint);
}

static int take_tpm2_pin(struct work *work)
{
	struct bc_enrolment *enrolment = work->enrolment;
	struct bc_profile *profile = &work->set->record.tpm2.pin_profile;
	struct bc_secret pin;
	int err = bc_ask_new(enrolment->source, BCS_ASK_NEW_PIN, enrolment->name, &pin);

	if (!err && !(profile->algorithm && enrolment->tokens->default_costs))
		err = bc_kdf_choose(profile, &enrolment->key.kdf, enrolment->header->profiles);
	if (!err)
		err = bc_random(profile->salt, sizeof(profile->salt)) ?:
			      bc_token_set_take_pin(work->set, BC_FACTOR_TPM2, pin);
	bc_secret_clear(&pin);
	return err;
}

static int take_secrets(struct work *work)
{
	const struct bc_token_record *record = &work->set->record;
	int err = bc_key_factor_read(work->enrolment->factor_source, &work->factor_file);

	if (!err && bc_token_needs(record, BC_FACTOR_PASSPHRASE))
		err = bc_passphrase_read_enrolled(work->enrolment, &work->passphrase);
	if (!err && bc_token_needs(record, BC_FACTOR_TPM2) && record->tpm2.with_pin)
		err = take_tpm2_pin(work);
	/* It counts its tries exactly if it needs the PIN, which may be only to enrol. */
	if (!err && bc_token_needs(record, BC_FACTOR_FIDO2) &&
	    work->set->jobs[BC_FACTOR_FIDO2].tries_left >= 0)
		err = blame(work->set, bc_token_set_ask_pin(work->set, BC_FACTOR_FIDO2));
	return err;
}

static int enrol(struct work *work)
{
	int err = 0;

	bc_for_each_token(kind, &work->set->record)
		if (!err)
			err = bc_token_set_run(work->set, kind,
					       is_new(work, kind) ? BC_TOKEN_ENROL :
								    BC_TOKEN_UNLOCK);
	return blame(work->set, err);
}

static int make_credential(const struct work *work, struct bc_credential **credential)
{
	int err = bc_token_set_credential(work->set, credential, &work->passphrase,
					  bc_passphrase_form(work->enrolment->source),
					  &work->factor_file);

	if (!err && (*credential)->to_enrol < 0)
		return bc_fail(-EINVAL, "the new secret is empty, and an empty one is refused");
	return err;
}

/* As the next unlocking will: from the stored form of the record, with nothing but the PINs. */
static int prove(struct work *work, const struct bc_credential *made)
{
	struct bc_token_set *set = work->set;
	struct bc_credential *again = NULL;
	uint8_t bytes[BC_TOKEN_RECORD_MAX] = { 0 };
	const char *fault = bc_token_record_encode(&set->record, bytes) ?
				    bc_token_record_decode(&set->record, bytes) :
				    "it is too large";
	int err;

	if (fault)
		return bc_fail(-EINVAL, "%s: the token record would be invalid: %s", set->name,
			       fault);
	bc_for_each_token(kind, &set->record)
		explicit_bzero(set->jobs[kind].secret, BC_TOKEN_SECRET_SIZE);
	err = blame(set, bc_token_set_prepare(set) ?: bc_token_set_finish(set)) ?:
		      make_credential(work, &again);
	if (!err && CRYPTO_memcmp(again->candidates, made->candidates, sizeof(made->candidates)))
		err = bc_fail_as(BCS_WRONG_TOKEN,
				 "%s: no key was added: a token gave two different secrets, so it "
				 "could never unlock the volume",
				 set->name);
	bc_secret_free(again);
	return err;
}

/* A random secret needs no slow KDF, and a TPM's PIN has been through its own. */
static void choose_kdf(struct bc_kdf_request *kdf, const struct bc_new_tokens *tokens)
{
	const struct bc_token_record *record = &tokens->record;
	bool with_pin = bc_token_needs(record, BC_FACTOR_TPM2) && record->tpm2.with_pin;

	if (!(record->factors >> BC_TOKEN_KINDS) && (with_pin || tokens->default_costs))
		*kdf = (struct bc_kdf_request){ .algorithm = BC_KDF_PBKDF2,
						.iterations = BC_PBKDF2_ITERATIONS_MIN };
}

static int make_with(struct work *work)
{
	struct bc_new_tokens *tokens = work->enrolment->tokens;
	struct bc_new_key *key = &work->enrolment->key;
	int err;

	key->description.kind = BC_KEY_TOKEN;
	err = survey(work) ?: take_secrets(work) ?: enrol(work);
	if (!err)
		err = make_credential(work, &key->credential) ?: prove(work, key->credential);
	if (err)
		return err;
	tokens->record = work->set->record;
	key->token = &tokens->record;
	choose_kdf(&key->kdf, tokens);
	return 0;
}

static bool is_wanted(const struct bc_enrolment *enrolment)
{
	return enrolment->tokens;
}

static int make(struct bc_enrolment *enrolment)
{
	const struct bcs_token_params *params = &enrolment->tokens->params;
	struct bcs_key where = { .params = { .tpm2_device = params->tpm2_device,
					     .tpm2_signature = params->tpm2_signature,
					     .fido2_device = params->fido2_device,
					     .token_timeout = params->token_timeout,
					     .timeout = enrolment->source->params.timeout } };
	struct work work = { .enrolment = enrolment };
	int err = bc_token_set_new(&work.set, &where, enrolment->name, &enrolment->tokens->record);

	if (!err) {
		work.set->is_new = work.set->may_use_last_try = true;
		err = make_with(&work);
	}
	bc_secret_clear(&work.passphrase);
	bc_secret_clear(&work.factor_file);
	bc_secret_free(work.set);
	return err;
}

const struct bc_key_methods bc_token_methods = { .is_wanted = is_wanted, .make = make };
