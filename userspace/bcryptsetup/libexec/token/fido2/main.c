// SPDX-License-Identifier: GPL-2.0-or-later
/* token-fido2: the secret of a FIDO2 security key, through its hmac-secret extension. */
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/secure_memory.h"
#include "base/text.h"
#include "libexec/token/fido2/security_key.h"

/* Each of the @count keys yet to be asked gets a share of the time, in case one of them hangs. */
static double share_until(double deadline, size_t count)
{
	const double now = bc_clock();

	return now + (deadline - now) / (double)count;
}

/* Open the one security key that could be enrolled. One that cannot be asked might be meant too. */
static int open_only(struct bc_token_job *job, struct bc_fido2_key *key)
{
	const double deadline = bc_clock() + job->timeout;
	struct bc_fido2_attached attached;
	char list[sizeof(job->message) / 2] = "";
	size_t count = 0, chosen = 0;
	int err = bc_fido2_list(job, &attached);

	if (err)
		return err;
	for (size_t i = 0; attached.count > 1 && i < attached.count; i++) {
		const size_t used = strlen(list);

		if (bc_fido2_open(key, job, attached.paths[i],
				  share_until(deadline, attached.count - i + 1)) ||
		    bc_fido2_has_hmac_secret(key)) {
			snprintf(list + used, sizeof(list) - used, "%s%s", count++ ? ", " : "",
				 attached.paths[i]);
			chosen = i;
		}
		bc_fido2_close(key);
	}
	if (count > 1)
		return bc_fail(
			-EINVAL,
			"several security keys are attached (%s); name one, or unplug the others",
			list);
	err = bc_fido2_open(key, job, attached.paths[chosen], deadline);
	if (!err && !bc_fido2_has_hmac_secret(key))
		return bc_token_fail(
			job, BCS_TOKEN_ABSENT,
			"the security key %s lacks FIDO2's hmac-secret extension; plug in one that has it",
			key->path);
	return err;
}

/*
 * Open the security key that holds the record's credential, so that no other gets the PIN. One that
 * will not say is taken only if the user has named it, or has attached no other.
 */
static int open_holder(struct bc_token_job *job, struct bc_fido2_key *key)
{
	const double deadline = bc_clock() + job->timeout;
	struct bc_fido2_attached attached;
	int err = bc_fido2_list(job, &attached);

	for (size_t i = 0; i < attached.count; i++) {
		int answer = bc_fido2_open(key, job, attached.paths[i],
					   share_until(deadline, attached.count - i));

		if (!answer)
			answer = bc_fido2_holds_credential(key);
		if (answer == BC_FIDO2_HOLDS ||
		    (answer == BC_FIDO2_WILL_NOT_SAY && attached.count == 1)) {
			key->deadline = deadline;
			return 0;
		}
		bc_fido2_close(key);
		if (answer == BC_FIDO2_WILL_NOT_SAY)
			err = bc_token_fail(
				job, BCS_TOKEN_UNREACHABLE,
				"the security key %s will not say whether it is the one that was enrolled; name it, or unplug the others",
				attached.paths[i]);
		else if (answer < 0)
			err = answer;
	}
	if (err)
		return err;
	if (attached.count > 1)
		return bc_token_fail(
			job, BCS_WRONG_TOKEN,
			"none of the %zu security keys is the one that was enrolled; plug in the right one",
			attached.count);
	return bc_fido2_fail_wrong_key(key);
}

static int refuse(const struct bc_fido2_key *key, const char *why)
{
	return bc_fail(-EOPNOTSUPP, "the security key %s %s", key->path, why);
}

static int fit_settings(struct bc_fido2_key *key)
{
	struct bc_token_job *job = key->job;
	struct bc_fido2_part *part = &job->record.fido2;
	const bool has_pin = fido_dev_has_pin(key->device);
	const bool has_verification = fido_dev_has_uv(key->device);

	if (part->with_touch && !bc_fido2_option(key, "up", true))
		return refuse(key, "cannot sense a touch; enrol it without user presence");
	if (part->with_verification && !has_verification)
		return refuse(
			key,
			"cannot verify its user by itself; set up a fingerprint on it, or enrol it with its PIN");

	if (!part->with_verification && !(part->with_pin && has_pin)) {
		if (bc_fido2_option(key, "alwaysUv", false) ||
		    (!has_pin && has_verification &&
		     !bc_fido2_option(key, "makeCredUvNotRqd", false)))
			return refuse(
				key,
				has_pin ?
					"insists on its PIN; enrol it with the PIN" :
					"insists on verifying its user; give it a PIN with its maker's program");
		if (part->with_pin)
			bc_token_warn(
				job,
				"the security key %s has no PIN, so whoever holds it can use it; to need one, set it with its maker's program and enrol again",
				key->path);
		part->with_pin = false;
		return 0;
	}

	/* A request carries one or the other, and with the PIN no fingerprint would be asked for. */
	if (part->with_verification && part->with_pin) {
		part->with_pin = false;
		bc_token_warn(
			job,
			"the security key %s verifies its user by itself, so no PIN will be asked for",
			key->path);
	}
	if (!bc_fido2_has_two_secrets(key))
		bc_token_warn(
			job,
			"the security key %s speaks only CTAP 2.0, so it may give a thief the secret without verifying them; require a passphrase too",
			key->path);
	return 0;
}

static int make_key(struct bc_fido2_key *key)
{
	struct bc_fido2_part *part = &key->job->record.fido2;
	int answer, err = bc_random(part->salt, sizeof(part->salt));

	if (!err)
		err = bc_fido2_make_credential(key);
	if (err)
		return err;
	answer = bc_fido2_holds_credential(key);
	/* It forces the highest level of credProtect. */
	if (answer == BC_FIDO2_LACKS)
		return refuse(
			key,
			"denies having a credential until it gets the PIN, so it cannot be told from a wrong one; use another one");
	return answer < 0 ? answer : bc_fido2_get_secret(key);
}

static int serve(struct bc_token_job *job)
{
	const bool is_new = job->task == BC_TOKEN_SURVEY || job->task == BC_TOKEN_ENROL;
	struct bc_fido2_key key = { 0 };
	int err;

	job->tries_left = -1;
	/* Even after a probe: another key may have taken that path while the PIN was typed. */
	err = is_new ? open_only(job, &key) : open_holder(job, &key);
	if (!err) {
		bc_text_copy(job->device, sizeof(job->device), key.path);
		if (job->task == BC_TOKEN_SURVEY)
			err = fit_settings(&key);
	}
	if (!err)
		err = bc_fido2_count_tries(&key);
	if (!err && job->task == BC_TOKEN_ENROL)
		err = make_key(&key);
	if (!err && job->task == BC_TOKEN_UNLOCK)
		err = bc_fido2_get_secret(&key);
	bc_fido2_close(&key);
	return err;
}

int main(void)
{
	static bc_token_task_fn *const tasks[BC_TOKEN_TASKS] = { serve, serve, serve, serve };

	/* Or else a key that fails to describe itself would pass for one without hmac-secret. */
	fido_init(FIDO_DISABLE_U2F_FALLBACK);
	bc_token_outlast_interrupt();
	return bc_token_serve(tasks);
}
