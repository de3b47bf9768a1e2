// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * token-tpm2: seals a secret in a TPM 2.0, and unseals it, for the library.
 * token-tpm2 measure [DEVICE]: for an initramfs; see "The boot PCR" in format-spec/tokens.md.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <openssl/sha.h>
#include <tss2/tss2_mu.h>

#include "base/text.h"
#include "lib/boot/identity.h"
#include "lib/codec/bytes.h"
#include "lib/tokens/pcr_list.h"
#include "libexec/token/tpm2/policy.h"

#define UNSEAL_TRIES 20
#define MEASURE_SECONDS 30

static TPM2B_AUTH auth_value(const struct bc_token_job *job)
{
	TPM2B_AUTH auth = { .size = job->record.tpm2.with_pin ? BC_TOKEN_SECRET_SIZE : 0 };

	memcpy(auth.buffer, job->pin, auth.size);
	return auth;
}

static int survey(struct bc_tpm *tpm, struct bc_policy *policy)
{
	const struct bc_tpm2_part *part = &tpm->job->record.tpm2;
	uint32_t unused = 0;
	int err = bc_policy_read(policy, tpm);

	for (int pcr = 0; pcr < BC_PCRS; pcr++)
		if (bc_all_zero(policy->values[pcr], BC_SHA256_SIZE) ||
		    !memcmp(policy->values[pcr],
			    memset((char[BC_SHA256_SIZE]){ 0 }, 0xff, BC_SHA256_SIZE),
			    BC_SHA256_SIZE))
			unused |= part->pcrs & 1U << pcr;
	if (!err && unused)
		bc_token_warn(tpm->job,
			      "nothing has been measured into the TPM's PCR %s, so that does "
			      "not tell this system from another that is booted here",
			      bc_pcr_list_text(unused).text);
	else if (!err && !part->pcrs && !part->signed_pcrs && !part->with_pin &&
		 tpm->job->record.factors == 1 << BC_FACTOR_TPM2)
		bc_token_warn(tpm->job, "with no PCR and no PIN, any system that is booted on this "
					"machine can unlock the volume");
	return err ?: part->with_pin ? bc_tpm_check_lockout(tpm) : 0;
}

/* An initramfs measures only once it knows of a TPM key, so at first the value must be foreseen. */
static int choose_boot_value(struct bc_tpm2_part *part, const uint8_t *present)
{
	uint8_t extended[2 * BC_SHA256_SIZE] = { 0 };
	int volumes;

	memcpy(part->boot_value, present, BC_SHA256_SIZE);
	if ((!part->pcrs && !part->signed_pcrs) || !bc_all_zero(present, BC_SHA256_SIZE))
		return 0;
	volumes = bc_identity_digest(extended + BC_SHA256_SIZE);
	if (volumes > 0)
		SHA256(extended, sizeof(extended), part->boot_value);
	/* Without root it cannot be, and the key may need a renewal after the next boot. */
	return volumes == -EACCES ? 0 : MIN(volumes, 0);
}

static int seal(struct bc_tpm *tpm, const struct bc_policy *policy, ESYS_TR session)
{
	struct bc_tpm2_part *part = &tpm->job->record.tpm2;
	TPM2B_SENSITIVE_CREATE secret = { .sensitive = { .userAuth = auth_value(tpm->job),
							 .data.size = BC_TOKEN_SECRET_SIZE } };
	const TPM2B_PUBLIC template = { .publicArea = {
						.type = TPM2_ALG_KEYEDHASH,
						.nameAlg = TPM2_ALG_SHA256,
						.objectAttributes =
							TPMA_OBJECT_FIXEDTPM |
							TPMA_OBJECT_FIXEDPARENT |
							(part->with_pin ? 0 : TPMA_OBJECT_NODA),
						.authPolicy = bc_policy_digest(policy),
						.parameters.keyedHashDetail.scheme.scheme =
							TPM2_ALG_NULL,
					} };
	TPM2B_PRIVATE *private = NULL;
	TPM2B_PUBLIC *public = NULL;
	TSS2_RC rc;

	memcpy(secret.sensitive.data.buffer, tpm->job->secret, BC_TOKEN_SECRET_SIZE);
	rc = Esys_Create(tpm->esys, tpm->storage_key, session, ESYS_TR_NONE, ESYS_TR_NONE, &secret,
			 &template, NULL, &(TPML_PCR_SELECTION){ 0 }, &private, &public, NULL, NULL,
			 NULL);
	explicit_bzero(&secret, sizeof(secret));
	part->public_area.size = part->private_area.size = 0;
	rc = rc	   ?:
		     Tss2_MU_TPM2B_PUBLIC_Marshal(public, part->public_area.data,
						  sizeof(part->public_area.data),
						  &part->public_area.size);
	rc = rc	   ?:
		     Tss2_MU_TPM2B_PRIVATE_Marshal(private, part->private_area.data,
						   sizeof(part->private_area.data),
						   &part->private_area.size);
	Esys_Free(private);
	Esys_Free(public);
	return bc_tpm_check(tpm, rc, "seal the secret");
}

static int enrol(struct bc_tpm *tpm, struct bc_policy *policy)
{
	struct bc_tpm2_part *part = &tpm->job->record.tpm2;
	ESYS_TR session;
	int err =
		bc_policy_read(policy, tpm) ?: choose_boot_value(part, policy->values[BC_BOOT_PCR]);

	for (int pcr = 0; pcr < BC_PCRS; pcr++)
		memcpy(part->hints[pcr], policy->values[pcr], BC_PCR_HINT_SIZE);
	if (!err)
		err = bc_random(tpm->job->secret, BC_TOKEN_SECRET_SIZE) ?:
			      bc_tpm_choose_storage_key(tpm, part->storage_key);
	if (!err)
		err = bc_tpm_start_session(tpm, TPM2_SE_HMAC, TPMA_SESSION_DECRYPT, &session);
	return err ?: seal(tpm, policy, session);
}

static int probe(struct bc_tpm *tpm, struct bc_policy *policy)
{
	const struct bc_tpm2_part *part = &tpm->job->record.tpm2;
	int err = bc_tpm_find_storage_key(tpm, part->storage_key) ?: bc_policy_read(policy, tpm);

	if (!err)
		err = bc_policy_check(policy, tpm);
	return err ?: part->with_pin ? bc_tpm_check_lockout(tpm) : 0;
}

static int load(struct bc_tpm *tpm, ESYS_TR *object)
{
	const struct bc_tpm2_part *part = &tpm->job->record.tpm2;
	TPM2B_AUTH auth = auth_value(tpm->job);
	TPM2B_PRIVATE private = { 0 };
	TPM2B_PUBLIC public = { 0 };
	const char *what = "load the sealed secret";
	TSS2_RC rc = Tss2_MU_TPM2B_PUBLIC_Unmarshal(part->public_area.data, part->public_area.size,
						    NULL, &public);
	int err;

	rc = rc	   ?:
		     Tss2_MU_TPM2B_PRIVATE_Unmarshal(part->private_area.data,
						     part->private_area.size, NULL, &private);
	rc = rc	   ?:
		     Esys_Load(tpm->esys, tpm->storage_key, ESYS_TR_PASSWORD, ESYS_TR_NONE,
			       ESYS_TR_NONE, &private, &public, object);
	err = bc_tpm_check_new(tpm, rc, object, what) ?:
		      bc_tpm_check(tpm, Esys_TR_SetAuth(tpm->esys, *object, &auth), what);
	explicit_bzero(&auth, sizeof(auth));
	return err;
}

static int explain_unseal(struct bc_tpm *tpm, TSS2_RC rc)
{
	struct bc_token_job *job = tpm->job;

	if (bc_tpm_cause(rc) == TPM2_RC_POLICY_FAIL)
		return bc_token_fail(job, BCS_PCRS_CHANGED,
				     "the TPM's PCRs are not as they were enrolled");
	if (bc_tpm_cause(rc) != TPM2_RC_AUTH_FAIL)
		return bc_tpm_check(tpm, rc, "unseal the secret");
	if (--job->tries_left < 1)
		return bc_tpm_check(tpm, TPM2_RC_LOCKOUT, "");
	return bc_token_fail(job, BCS_WRONG_PIN, "wrong PIN for the TPM, which locks after %d more",
			     job->tries_left);
}

static int unseal(struct bc_tpm *tpm, ESYS_TR object, ESYS_TR session)
{
	TPM2B_SENSITIVE_DATA *secret = NULL;
	TSS2_RC rc = Esys_Unseal(tpm->esys, object, session, ESYS_TR_NONE, ESYS_TR_NONE, &secret);

	if (rc)
		return explain_unseal(tpm, rc);
	memcpy(tpm->job->secret, secret->buffer, MIN(secret->size, BC_TOKEN_SECRET_SIZE));
	explicit_bzero(secret, sizeof(*secret));
	Esys_Free(secret);
	return 0;
}

static int unlock(struct bc_tpm *tpm, struct bc_policy *policy)
{
	ESYS_TR object = ESYS_TR_NONE, session = ESYS_TR_NONE;
	int tries = 0, err = probe(tpm, policy) ?: load(tpm, &object);

	if (!err)
		err = bc_tpm_start_session(tpm, TPM2_SE_POLICY, TPMA_SESSION_ENCRYPT, &session);
	if (err)
		return err;
	do
		err = bc_policy_run(policy, tpm, session) ?: unseal(tpm, object, session);
	while (err == -EAGAIN && ++tries < UNSEAL_TRIES);
	return err;
}

static int serve(struct bc_token_job *job)
{
	static int (*const tasks[BC_TOKEN_TASKS])(struct bc_tpm *, struct bc_policy *) = {
		[BC_TOKEN_SURVEY] = survey,
		[BC_TOKEN_ENROL] = enrol,
		[BC_TOKEN_PROBE] = probe,
		[BC_TOKEN_UNLOCK] = unlock,
	};
	struct bc_policy policy;
	struct bc_tpm tpm;
	int err = bc_tpm_open(&tpm, job) ?: tasks[job->task](&tpm, &policy);

	bc_tpm_close(&tpm);
	return err;
}

static int measure(const char *device)
{
	static struct bc_token_job job;
	TPML_DIGEST_VALUES digest = { .count = 1, .digests[0].hashAlg = TPM2_ALG_SHA256 };
	uint8_t *bytes = digest.digests[0].digest.sha256;
	struct bc_tpm tpm;
	int err;

	alarm(MEASURE_SECONDS);
	/* Whatever else has gone wrong, the PCR must not stay zero. */
	if (bc_identity_digest(bytes) < 0)
		memset(bytes, 0xff, BC_SHA256_SIZE);
	bc_text_copy(job.device, sizeof(job.device), device);
	err = bc_tpm_open(&tpm, &job) ?:
					bc_tpm_check(&tpm,
						     Esys_PCR_Extend(tpm.esys, ESYS_TR_PCR0 + BC_BOOT_PCR,
								     ESYS_TR_PASSWORD, ESYS_TR_NONE, ESYS_TR_NONE,
								     &digest),
						     "extend a PCR");
	bc_tpm_close(&tpm);
	if (err)
		fprintf(stderr, "bcryptsetup: the volumes of this boot were not measured: %s\n",
			bc_error_message());
	return !!err;
}

int main(int argc, char **argv)
{
	static bc_token_task_fn *const tasks[BC_TOKEN_TASKS] = { serve, serve, serve, serve };

	if (argc > 1 && !strcmp(argv[1], "measure"))
		return measure(argv[2] ?: "auto");
	bc_token_outlast_interrupt();
	return bc_token_serve(tasks);
}
