// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/tokens/token_set.h"

#include <string.h>

#include "base/text.h"
#include "lib/keys/ask.h"

#define LABEL "dm-bcrypt v1 token key"
#define SERVER_SECONDS 10
#define DEVICE_SECONDS 30
#define SECONDS_MAX 86400
/* A TPM may allow dozens, which is not worth saying. */
#define FEW_TRIES 9

int bc_token_set_new(struct bc_token_set **result, struct bcs_key *key, const char *name,
		     const struct bc_token_record *record)
{
	const struct bcs_key_params *params = &key->params;
	const char *const devices[BC_TOKEN_KINDS] = { params->tpm2_device, params->fido2_device };
	struct bc_token_set *set = *result = bc_secret_alloc(sizeof(*set));

	if (!set)
		return -ENOMEM;
	set->key = key;
	set->name = name;
	set->record = *record;
	bc_for_each_token(kind, record) {
		struct bc_token_job *job = &set->jobs[kind];

		job->tries_left = -1;
		job->timeout = MIN(params->token_timeout, SECONDS_MAX) ?:
				       kind == BC_FACTOR_TANG	       ? SERVER_SECONDS :
									 DEVICE_SECONDS;
		if (devices[kind] && !strcmp(devices[kind], "list"))
			return bc_fail(-EINVAL,
				       "devices are not listed; give auto, or one of /dev/%s*",
				       kind == BC_FACTOR_TPM2 ? "tpmrm" : "hidraw");
		if (!bc_text_copy(job->device, sizeof(job->device), devices[kind] ?: "auto") ||
		    !job->device[0] ||
		    !bc_text_copy(job->signature_file, sizeof(job->signature_file),
				  params->tpm2_signature ?: ""))
			return bc_fail(-EINVAL, "a name for %s is empty or too long",
				       bc_token_title(kind));
	}
	return 0;
}

bool bc_token_has_pin(const struct bc_token_record *record, enum bc_factor kind)
{
	return kind == BC_FACTOR_TPM2 ? record->tpm2.with_pin :
					kind == BC_FACTOR_FIDO2 && record->fido2.with_pin;
}

bool bc_token_needs_person(const struct bc_token_record *record, enum bc_factor kind)
{
	return bc_token_has_pin(record, kind) ||
	       (kind == BC_FACTOR_FIDO2 &&
		(record->fido2.with_touch || record->fido2.with_verification));
}

/* Of two security keys that are plugged in, each has its own PIN. */
static struct bc_phrase subject_of(const struct bc_token_set *set, enum bc_factor kind)
{
	if (set->is_new)
		return bc_words_format("%s", set->name);
	return bc_words_format("%s, key slot %u%s%s", set->name, set->record.slot,
			       kind == BC_FACTOR_FIDO2 ? ", at " : "",
			       kind == BC_FACTOR_FIDO2 ? set->jobs[kind].device : "");
}

int bc_token_set_run(struct bc_token_set *set, enum bc_factor kind, enum bc_token_task task)
{
	struct bc_token_job *job = &set->jobs[kind];
	int err;

	if (kind == BC_FACTOR_FIDO2 && task == BC_TOKEN_ENROL)
		bc_note("touch the security key each time that it blinks, up to three times");
	else if (kind == BC_FACTOR_FIDO2 && task == BC_TOKEN_UNLOCK &&
		 (set->record.fido2.with_touch || set->record.fido2.with_verification))
		bc_note("touch the security key for %s", subject_of(set, kind).text);
	job->record = set->record;
	err = bc_token_program_run(kind, job, task);
	set->failed = kind;
	set->status = job->status;
	if (!err && (task == BC_TOKEN_SURVEY || task == BC_TOKEN_ENROL))
		set->record = job->record;
	return err;
}

static int stretch_pin(struct bc_token_set *set, struct bc_secret pin)
{
	struct bc_token_job *job = &set->jobs[BC_FACTOR_TPM2];
	struct bc_credential *credential;
	const struct bc_lock_key *key;
	int err = bc_credential_new(&credential, &pin, BC_SECRET_TEXT, NULL);

	if (!err && credential->to_enrol < 0)
		err = bc_fail(-ENOKEY, "the PIN is empty");
	if (!err)
		err = bc_credential_derive(credential, credential->to_enrol,
					   &set->record.tpm2.pin_profile, &key);
	if (!err) {
		job->pin_size = BC_TOKEN_SECRET_SIZE;
		memcpy(job->pin, key, job->pin_size);
		job->pin[job->pin_size - 1] |= 1;
		memcpy(set->pin_share, (const uint8_t *)key + job->pin_size, BC_TOKEN_SECRET_SIZE);
	}
	bc_secret_free(credential);
	return err;
}

int bc_token_set_take_pin(struct bc_token_set *set, enum bc_factor kind, struct bc_secret pin)
{
	struct bc_token_job *job = &set->jobs[kind];

	if (kind == BC_FACTOR_TPM2)
		return stretch_pin(set, pin);
	pin = bc_secret_trimmed(pin);
	if (pin.size > BC_TOKEN_PIN_MAX || memchr(pin.data, 0, pin.size)) {
		set->status = BCS_WRONG_PIN;
		return bc_fail(-EKEYREJECTED,
			       "the PIN of a security key is text of at most %d bytes, so this one "
			       "was not tried",
			       BC_TOKEN_PIN_MAX);
	}
	memset(job->pin, 0, sizeof(job->pin));
	memcpy(job->pin, pin.data, pin.size);
	job->pin_size = pin.size;
	return 0;
}

int bc_token_set_ask_pin(struct bc_token_set *set, enum bc_factor kind)
{
	int err, left = set->jobs[kind].tries_left;
	struct bc_phrase what = bc_words_format("PIN of %s", bc_token_title(kind));
	struct bc_secret pin;

	set->failed = kind;
	set->status = BCS_TOKEN_LOCKED_OUT;
	if (left == 1 && !set->may_use_last_try)
		return bc_fail(-EKEYREJECTED,
			       "one more wrong PIN would lock %s; to use that try, unlock with "
			       "{token_only}",
			       bc_token_title(kind));
	if (left > 0 && left <= FEW_TRIES)
		what = bc_words_format("%s (%d %s left)", what.text, left,
				       left == 1 ? "try" : "tries");
	set->status = BCS_WRONG_PIN;
	err = bc_ask(set->key, BCS_ASK_PIN, what.text, subject_of(set, kind).text, &pin);
	if (err == -ENODATA || err == -ETIMEDOUT || (!err && !pin.size))
		err = bc_fail(-ENOKEY, "%s needs its PIN, and none was given",
			      bc_token_title(kind));
	err = err ?: bc_token_set_take_pin(set, kind, pin);
	bc_secret_clear(&pin);
	return err;
}

int bc_token_set_prepare(struct bc_token_set *set)
{
	int err = 0;

	bc_for_each_token(kind, &set->record) {
		bool person = bc_token_needs_person(&set->record, kind);

		/* Of several security keys, only a probe tells which to ask. */
		if (!err && (person || kind == BC_FACTOR_FIDO2))
			err = bc_token_set_run(set, kind, BC_TOKEN_PROBE);
		if (!err && !person)
			err = bc_token_set_run(set, kind, BC_TOKEN_UNLOCK);
	}
	return err;
}

static int unlock_with_person(struct bc_token_set *set, enum bc_factor kind)
{
	unsigned int used = 0;
	int err;

	if (!bc_token_has_pin(&set->record, kind) || set->jobs[kind].pin_size)
		return bc_token_set_run(set, kind, BC_TOKEN_UNLOCK);
	do
		err = bc_token_set_ask_pin(set, kind) ?:
							bc_token_set_run(set, kind, BC_TOKEN_UNLOCK);
	while (err == -EKEYREJECTED && set->status == BCS_WRONG_PIN &&
	       bc_ask_again(set->key, err, &used));
	return err;
}

int bc_token_set_finish(struct bc_token_set *set)
{
	int err = 0;

	bc_for_each_token(kind, &set->record)
		if (!err && bc_token_needs_person(&set->record, kind))
			err = unlock_with_person(set, kind);
	return err;
}

int bc_token_set_credential(const struct bc_token_set *set, struct bc_credential **credential,
			    const struct bc_secret *passphrase, enum bc_secret_form form,
			    const struct bc_secret *factor_file)
{
	uint8_t record[BC_TOKEN_RECORD_MAX];
	size_t count = 0, size = bc_token_record_encode(&set->record, record);
	struct bc_secret fields[BC_TOKEN_KINDS + 3], whole;
	struct {
		uint8_t tpm2[BC_TOKEN_SECRET_SIZE], whole[BC_KDF_INPUT_SIZE];
	} *secrets = bc_secret_alloc(sizeof(*secrets));
	int err;

	*credential = NULL;
	if (!secrets)
		return -ENOMEM;
	for (size_t i = 0; i < BC_TOKEN_SECRET_SIZE; i++)
		secrets->tpm2[i] = set->jobs[BC_FACTOR_TPM2].secret[i] ^ set->pin_share[i];
	fields[count++] = (struct bc_secret){ (uint8_t *)LABEL, strlen(LABEL) };
	fields[count++] =
		(struct bc_secret){ record + BC_TOKEN_RECORD_HEAD, size - BC_TOKEN_RECORD_HEAD };
	bc_for_each_token(kind, &set->record)
		fields[count++] = (struct bc_secret){ kind == BC_FACTOR_TPM2 ?
							      secrets->tpm2 :
							      (uint8_t *)set->jobs[kind].secret,
						      BC_TOKEN_SECRET_SIZE };
	if (bc_token_needs(&set->record, BC_FACTOR_FILE))
		fields[count++] = *factor_file;
	whole = (struct bc_secret){ secrets->whole, sizeof(secrets->whole) };
	err = bc_hash_fields(whole.data, fields, count);
	if (!err && bc_token_needs(&set->record, BC_FACTOR_PASSPHRASE))
		err = bc_credential_new(credential, passphrase, form, &whole);
	else if (!err)
		err = bc_credential_new(credential, &whole, BC_SECRET_GENERATED, NULL);
	bc_secret_free(secrets);
	return err;
}
