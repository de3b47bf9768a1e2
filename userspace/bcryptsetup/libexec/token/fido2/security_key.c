// SPDX-License-Identifier: GPL-2.0-or-later
#include "libexec/token/fido2/security_key.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define RELYING_PARTY "dm-bcrypt"
#define PIN_MIN 4

/* No signature is checked, so there is no challenge: the lock proves the secret. */
static const uint8_t client_data_hash[BC_SHA256_SIZE];

/* What a security key's refusal means for its user. */
static const struct {
	int code;
	enum bcs_status status;
	const char *text;
} refusals[] = {
	{ FIDO_ERR_NO_CREDENTIALS, BCS_WRONG_TOKEN,
	  "is not the one that was enrolled, or has been reset; plug in the right one" },
	{ FIDO_ERR_PIN_AUTH_BLOCKED, BCS_TOKEN_LOCKED_OUT,
	  "is locked after too many wrong PINs in a row; unplug it and plug it in again" },
	{ FIDO_ERR_PIN_BLOCKED, BCS_TOKEN_LOCKED_OUT,
	  "has blocked its PIN for good after too many wrong ones; use another key" },
	{ FIDO_ERR_UV_BLOCKED, BCS_TOKEN_LOCKED_OUT,
	  "has stopped verifying its user after too many failures; unblock it with its PIN in its maker's program" },
	{ FIDO_ERR_PIN_REQUIRED, BCS_TOKEN_LOCKED_OUT,
	  "demands its PIN, which this key is set up without; use another key, and enrol this one again with the PIN" },
	{ FIDO_ERR_UV_INVALID, BCS_TOKEN_UNREACHABLE, "did not recognise its user; try again" },
	{ FIDO_ERR_OPERATION_DENIED, BCS_TOKEN_UNREACHABLE,
	  "was not touched in time, or declined; try again" },
	{ FIDO_ERR_USER_ACTION_TIMEOUT, BCS_TOKEN_UNREACHABLE,
	  "was not touched in time; try again, and touch it when it blinks" },
};

static int fail_wrong_pin(struct bc_fido2_key *key, const char *remark)
{
	const int left = key->job->tries_left;

	if (left < 0)
		return bc_token_fail(key->job, BCS_WRONG_PIN,
				     "wrong PIN for the security key %s%s; it allows few tries",
				     key->path, remark);
	return bc_token_fail(key->job, BCS_WRONG_PIN,
			     "wrong PIN for the security key %s%s; %d %s left", key->path, remark,
			     left, left == 1 ? "try is" : "tries are");
}

static int fail_with(struct bc_fido2_key *key, int code)
{
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
		if (refusals[i].code == code)
			return bc_token_fail(key->job, refusals[i].status, "the security key %s %s",
					     key->path, refusals[i].text);
	if (code == FIDO_ERR_RX && bc_clock() >= key->deadline)
		return bc_token_fail(
			key->job, BCS_TOKEN_UNREACHABLE,
			"the security key %s did not answer in time; unplug it and plug it in again",
			key->path);
	return bc_token_fail(
		key->job, BCS_TOKEN_UNREACHABLE,
		"the security key %s is busy, or failed (%s); unplug it and plug it in again",
		key->path, fido_strerr(code));
}

int bc_fido2_fail_wrong_key(struct bc_fido2_key *key)
{
	return fail_with(key, FIDO_ERR_NO_CREDENTIALS);
}

/* The device, for one call of libfido2. Rounding up lets fail_with() recognise a timeout. */
static fido_dev_t *timed(struct bc_fido2_key *key)
{
	const double left = (key->deadline - bc_clock()) * 1000 + 2;

	fido_dev_set_timeout(key->device, (int)MIN(MAX(left, 0), INT_MAX));
	return key->device;
}

/* After a request that may have sent the PIN, and may still be waiting for the user. */
static int fail_request(struct bc_fido2_key *key, int code)
{
	if (code == FIDO_ERR_PIN_INVALID) {
		if (fido_dev_get_retry_count(timed(key), &key->job->tries_left))
			key->job->tries_left = -1;
		if (key->job->tries_left)
			return fail_wrong_pin(key, "");
		code = FIDO_ERR_PIN_BLOCKED;
	}
	if (code == FIDO_ERR_PIN_BLOCKED)
		key->job->tries_left = 0;

	/* Otherwise it would blink on, and be busy for every other program. */
	if ((code == FIDO_ERR_RX || code == FIDO_ERR_TX) && fido_dev_cancel(key->device))
		return bc_token_fail(
			key->job, BCS_TOKEN_ABSENT,
			"the security key %s was unplugged before it answered; plug it in again",
			key->path);
	if (code == FIDO_ERR_ACTION_TIMEOUT || (code == FIDO_ERR_RX && bc_clock() >= key->deadline))
		code = FIDO_ERR_USER_ACTION_TIMEOUT;
	return fail_with(key, code);
}

int bc_fido2_open(struct bc_fido2_key *key, struct bc_token_job *job, const char *path,
		  double deadline)
{
	int code;

	*key = (struct bc_fido2_key){
		.job = job,
		.deadline = deadline,
		.device = fido_dev_new(),
		.info = fido_cbor_info_new(),
	};
	bc_text_copy(key->path, sizeof(key->path), path);
	if (!key->device || !key->info)
		return bc_fail_memory();
	if (bc_fido2_is_forbidden(path))
		return bc_fail(
			-EACCES,
			"no permission to use the security key %s; run as root, or log in at the machine itself",
			path);
	code = fido_dev_open(timed(key), path);
	/* One that speaks only U2F keeps an empty info, and so has no hmac-secret. */
	if (!code && fido_dev_is_fido2(key->device))
		code = fido_dev_get_cbor_info(timed(key), key->info);
	return code ? fail_with(key, code) : 0;
}

void bc_fido2_close(struct bc_fido2_key *key)
{
	if (key->device)
		fido_dev_close(key->device);
	fido_dev_free(&key->device);
	fido_cbor_info_free(&key->info);
}

bool bc_fido2_has_hmac_secret(const struct bc_fido2_key *key)
{
	for (size_t i = 0; i < fido_cbor_info_extensions_len(key->info); i++)
		if (!strcmp(fido_cbor_info_extensions_ptr(key->info)[i], "hmac-secret"))
			return true;
	return false;
}

bool bc_fido2_has_two_secrets(const struct bc_fido2_key *key)
{
	for (size_t i = 0; i < fido_cbor_info_versions_len(key->info); i++) {
		const char *minor =
			bc_text_after(fido_cbor_info_versions_ptr(key->info)[i], "FIDO_2_");

		if (minor && strcmp(minor, "0") != 0)
			return true;
	}
	return false;
}

bool bc_fido2_option(const struct bc_fido2_key *key, const char *name, bool if_absent)
{
	for (size_t i = 0; i < fido_cbor_info_options_len(key->info); i++)
		if (!strcmp(fido_cbor_info_options_name_ptr(key->info)[i], name))
			return fido_cbor_info_options_value_ptr(key->info)[i];
	return if_absent;
}

/* Before CTAP 2.1, making a credential takes the PIN even if using it will not. */
static bool task_needs_pin(const struct bc_fido2_key *key)
{
	const struct bc_token_job *job = key->job;

	return job->record.fido2.with_pin ||
	       ((job->task == BC_TOKEN_SURVEY || job->task == BC_TOKEN_ENROL) &&
		!job->record.fido2.with_verification && fido_dev_has_pin(key->device) &&
		!bc_fido2_option(key, "makeCredUvNotRqd", false));
}

int bc_fido2_count_tries(struct bc_fido2_key *key)
{
	int code, left;

	if (!task_needs_pin(key))
		return 0;
	/* It was enrolled with a PIN, and only a reset removes one. */
	if (!fido_dev_has_pin(key->device))
		return bc_fido2_fail_wrong_key(key);
	code = fido_dev_get_retry_count(timed(key), &left);
	if (code)
		return fail_with(key, code);
	key->job->tries_left = left;
	if (!left)
		return fail_with(key, FIDO_ERR_PIN_BLOCKED);
	if (fido_cbor_info_new_pin_required(key->info))
		return bc_token_fail(
			key->job, BCS_TOKEN_LOCKED_OUT,
			"the security key %s accepts no PIN until that is changed; change it with its maker's program",
			key->path);
	return 0;
}

/* Gives NULL unless it is @needed. libfido2 would spend a try on one that is too short. */
static int take_pin(struct bc_fido2_key *key, bool needed, const char **pin)
{
	struct bc_token_job *job = key->job;

	*pin = NULL;
	if (!needed)
		return 0;
	if (job->pin_size < MAX(PIN_MIN, fido_cbor_info_minpinlen(key->info)))
		return fail_wrong_pin(key, ": too short, so it was not tried");
	*pin = job->pin;
	return 0;
}

/* A request for the record's credential, or NULL if memory is out. */
static fido_assert_t *new_assertion(const struct bc_fido2_key *key, bool with_touch)
{
	const struct bc_fido2_part *part = &key->job->record.fido2;
	/* A security key refuses an option that it lacks, even when that is turned off. */
	const bool turn_off = !with_touch && bc_fido2_option(key, "up", true);
	fido_assert_t *request = fido_assert_new();

	if (!request || fido_assert_set_rp(request, RELYING_PARTY) ||
	    fido_assert_set_clientdata_hash(request, client_data_hash, sizeof(client_data_hash)) ||
	    fido_assert_allow_cred(request, part->credential.data, part->credential.size) ||
	    fido_assert_set_up(request, turn_off ? FIDO_OPT_FALSE : FIDO_OPT_OMIT))
		fido_assert_free(&request);
	return request;
}

/* CTAP 2.1 prescribes the first of these for hmac-secret; some security keys give the second. */
static bool insists_on_touch(int code)
{
	return code == FIDO_ERR_UNSUPPORTED_OPTION || code == FIDO_ERR_UP_REQUIRED;
}

int bc_fido2_holds_credential(struct bc_fido2_key *key)
{
	const uint64_t longest = fido_cbor_info_maxcredidlen(key->info);
	fido_assert_t *request;
	int code;

	if (!bc_fido2_has_hmac_secret(key) ||
	    (longest && key->job->record.fido2.credential.size > longest))
		return BC_FIDO2_LACKS;
	request = new_assertion(key, false);
	if (!request)
		return bc_fail_memory();
	code = fido_dev_get_assert(timed(key), request, NULL);
	fido_assert_free(&request);

	if (code == FIDO_ERR_NO_CREDENTIALS || code == FIDO_ERR_INVALID_CREDENTIAL)
		return BC_FIDO2_LACKS;
	/* CTAP 2.1 exempts this request from alwaysUv, but not every security key does. */
	if (code == FIDO_ERR_PIN_REQUIRED || insists_on_touch(code))
		return BC_FIDO2_WILL_NOT_SAY;
	return code ? fail_with(key, code) : BC_FIDO2_HOLDS;
}

static bool describe_credential(const struct bc_fido2_key *key, fido_cred_t *request)
{
	const struct bc_fido2_part *part = &key->job->record.fido2;

	/*
	 * The salt is the user's ID, because a security key that stores every credential replaces
	 * an earlier one with the same ID. A default protection might hide it from a probe.
	 */
	return !fido_cred_set_type(request, COSE_ES256) &&
	       !fido_cred_set_rp(request, RELYING_PARTY, RELYING_PARTY) &&
	       !fido_cred_set_user(request, part->salt, sizeof(part->salt), RELYING_PARTY, NULL,
				   NULL) &&
	       !fido_cred_set_clientdata_hash(request, client_data_hash,
					      sizeof(client_data_hash)) &&
	       !fido_cred_set_extensions(request, FIDO_EXT_HMAC_SECRET) &&
	       !fido_cred_set_uv(request,
				 part->with_verification ? FIDO_OPT_TRUE : FIDO_OPT_OMIT) &&
	       (!fido_dev_supports_cred_prot(key->device) ||
		!fido_cred_set_prot(request, FIDO_CRED_PROT_UV_OPTIONAL_WITH_ID));
}

static int keep_credential(struct bc_fido2_key *key, const fido_cred_t *answer)
{
	struct bc_fido2_part *part = &key->job->record.fido2;
	const size_t size = fido_cred_id_len(answer);

	if (size > sizeof(part->credential.data))
		return bc_token_fail(
			key->job, BCS_TOKEN_UNREACHABLE,
			"the security key %s made a credential of %zu bytes, which is too long; use another one",
			key->path, size);
	memcpy(part->credential.data, fido_cred_id_ptr(answer), size);
	part->credential.size = size;
	return 0;
}

int bc_fido2_make_credential(struct bc_fido2_key *key)
{
	fido_cred_t *request;
	const char *pin;
	int code, err = take_pin(key, task_needs_pin(key), &pin);

	if (err)
		return err;
	request = fido_cred_new();
	if (request && describe_credential(key, request)) {
		code = fido_dev_make_cred(timed(key), request, pin);
		err = code ? fail_request(key, code) : keep_credential(key, request);
	} else {
		err = bc_fail_memory();
	}
	fido_cred_free(&request);
	return err;
}

static int keep_secret(struct bc_fido2_key *key, const fido_assert_t *answer)
{
	struct bc_token_job *job = key->job;
	const struct bc_fido2_part *part = &job->record.fido2;
	const bool touched = fido_assert_flags(answer, 0) & CTAP_AUTHDATA_USER_PRESENT;
	const bool verified = fido_assert_flags(answer, 0) & CTAP_AUTHDATA_USER_VERIFIED;

	if (fido_assert_hmac_secret_len(answer, 0) != sizeof(job->secret))
		return bc_token_fail(
			job, BCS_TOKEN_UNREACHABLE,
			"the security key %s answered without a secret; use another one",
			key->path);
	/* Such a key would not be protected as its user believes. */
	if ((part->with_touch && !touched) ||
	    ((part->with_pin || part->with_verification) && !verified))
		return bc_token_fail(
			job, BCS_TOKEN_UNREACHABLE,
			"the security key %s answered without checking its user; use another one",
			key->path);
	memcpy(job->secret, fido_assert_hmac_secret_ptr(answer, 0), sizeof(job->secret));
	return 0;
}

static int ask_for_secret(struct bc_fido2_key *key, fido_assert_t *request, const char *pin)
{
	const int code = fido_dev_get_assert(timed(key), request, pin);

	if (!key->job->record.fido2.with_touch && insists_on_touch(code))
		return bc_fail(
			-EOPNOTSUPP,
			"the security key %s gives no secret without a touch; enrol it with user presence",
			key->path);
	return code ? fail_request(key, code) : keep_secret(key, request);
}

int bc_fido2_get_secret(struct bc_fido2_key *key)
{
	const struct bc_fido2_part *part = &key->job->record.fido2;
	fido_assert_t *request;
	const char *pin;
	int err = take_pin(key, part->with_pin, &pin);

	if (err)
		return err;
	request = new_assertion(key, part->with_touch);
	if (!request || fido_assert_set_extensions(request, FIDO_EXT_HMAC_SECRET) ||
	    fido_assert_set_hmac_salt(request, part->salt, sizeof(part->salt)) ||
	    fido_assert_set_uv(request, part->with_verification ? FIDO_OPT_TRUE : FIDO_OPT_OMIT))
		err = bc_fail_memory();
	else
		err = ask_for_secret(key, request, pin);
	fido_assert_free(&request);
	return err;
}
