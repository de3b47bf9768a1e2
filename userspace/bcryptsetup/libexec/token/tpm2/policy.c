// SPDX-License-Identifier: GPL-2.0-or-later
#include "libexec/token/tpm2/policy.h"

#include <string.h>

#include <openssl/core_names.h>
#include <openssl/sha.h>
#include <openssl/x509.h>
#include <tss2/tss2_mu.h>

#include "lib/codec/bytes.h"
#include "lib/tokens/pcr_list.h"

#define BOOT_PCRS (1U << BC_BOOT_PCR)

static const TPM2B_DIGEST empty_policy = { .size = BC_SHA256_SIZE };

static bool uses_pcrs(const struct bc_tpm2_part *part)
{
	return part->pcrs || part->signed_pcrs;
}

static TPM2B_DIGEST extend(TPM2B_DIGEST digest, TPM2_CC command, const void *data, size_t size)
{
	uint8_t text[4 * BC_SHA256_SIZE];
	size_t used = BC_SHA256_SIZE;

	memcpy(text, digest.buffer, used);
	Tss2_MU_TPM2_CC_Marshal(command, text, sizeof(text), &used);
	memcpy(text + used, data, size);
	SHA256(text, used + size, digest.buffer);
	return digest;
}

/* @values are those of @pcrs alone, one after another. */
static TPM2B_DIGEST extend_by_values(TPM2B_DIGEST digest, uint32_t pcrs, const uint8_t *values)
{
	const TPML_PCR_SELECTION selection = bc_tpm_selection(pcrs);
	uint8_t data[2 * BC_SHA256_SIZE];
	size_t size = 0;

	Tss2_MU_TPML_PCR_SELECTION_Marshal(&selection, data, sizeof(data), &size);
	SHA256(values, (size_t)__builtin_popcount(pcrs) * BC_SHA256_SIZE, data + size);
	return extend(digest, TPM2_CC_PolicyPCR, data, size + BC_SHA256_SIZE);
}

static TPM2B_DIGEST extend_by_pcrs(TPM2B_DIGEST digest, const struct bc_policy *policy,
				   uint32_t pcrs)
{
	uint8_t values[sizeof(policy->values)] = { 0 }, *end = values;

	for (int pcr = 0; pcr < BC_PCRS; pcr++)
		if (pcrs >> pcr & 1)
			end = mempcpy(end, policy->values[pcr], BC_SHA256_SIZE);
	return extend_by_values(digest, pcrs, values);
}

static TPM2B_NAME signing_name(const struct bc_policy *policy)
{
	TPM2B_NAME name = { .size = 2 + BC_SHA256_SIZE, .name = { 0, TPM2_ALG_SHA256 } };

	bc_tpm_digest_public(&policy->signing_key.publicArea, name.name + 2);
	return name;
}

/* The digest so far, in an initramfs and on the system that it has booted. */
static TPML_DIGEST boot_branches(const struct bc_policy *policy)
{
	TPM2B_DIGEST start = empty_policy;

	if (policy->part->signed_pcrs) {
		TPM2B_NAME name = signing_name(policy);

		start = extend(start, TPM2_CC_PolicyAuthorize, name.name, name.size);
		/* Once more, for the empty policyRef. */
		SHA256(start.buffer, start.size, start.buffer);
	}
	return (TPML_DIGEST){ 2,
			      { extend_by_values(start, BOOT_PCRS, empty_policy.buffer),
				extend_by_values(start, BOOT_PCRS, policy->part->boot_value) } };
}

TPM2B_DIGEST bc_policy_digest(const struct bc_policy *policy)
{
	const struct bc_tpm2_part *part = policy->part;
	TPM2B_DIGEST digest = empty_policy;
	uint8_t data[2 * BC_SHA256_SIZE] = { 0 };

	if (uses_pcrs(part)) {
		TPML_DIGEST branches = boot_branches(policy);

		memcpy(data, branches.digests[0].buffer, BC_SHA256_SIZE);
		memcpy(data + BC_SHA256_SIZE, branches.digests[1].buffer, BC_SHA256_SIZE);
		digest = extend(digest, TPM2_CC_PolicyOR, data, sizeof(data));
	}
	if (part->pcrs)
		digest = extend_by_pcrs(digest, policy, part->pcrs);
	if (part->with_pin)
		digest = extend(digest, TPM2_CC_PolicyAuthValue, data, 0);
	Tss2_MU_TPM2_CC_Marshal(TPM2_CC_Unseal, data, sizeof(data), NULL);
	return extend(digest, TPM2_CC_PolicyCommandCode, data, sizeof(TPM2_CC));
}

static int read_signing_key(struct bc_policy *policy)
{
	TPMT_PUBLIC *area = &policy->signing_key.publicArea;
	const uint8_t *der = policy->part->signing_key.data;
	EVP_PKEY *key = d2i_PUBKEY(NULL, &der, (long)policy->part->signing_key.size);
	uint8_t *plain = NULL;
	BIGNUM *modulus = NULL;
	size_t exponent = 0;
	int size = key && EVP_PKEY_is_a(key, "RSA") ? i2d_PublicKey(key, &plain) : 0;
	bool good = size > 0 && EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_RSA_N, &modulus) &&
		    (size_t)BN_num_bytes(modulus) <= sizeof(area->unique.rsa.buffer) &&
		    EVP_PKEY_get_size_t_param(key, OSSL_PKEY_PARAM_RSA_E, &exponent) &&
		    exponent <= UINT32_MAX;

	if (good) {
		SHA256(plain, size, policy->signed_values.fingerprint);
		*area = (TPMT_PUBLIC){
			.type = TPM2_ALG_RSA,
			.nameAlg = TPM2_ALG_SHA256,
			.objectAttributes = TPMA_OBJECT_USERWITHAUTH | TPMA_OBJECT_DECRYPT |
					    TPMA_OBJECT_SIGN_ENCRYPT,
			.parameters.rsaDetail = { .symmetric.algorithm = TPM2_ALG_NULL,
						  .scheme.scheme = TPM2_ALG_NULL,
						  .keyBits = 8 * BN_num_bytes(modulus),
						  .exponent = exponent },
		};
		area->unique.rsa.size = BN_bn2bin(modulus, area->unique.rsa.buffer);
	}
	OPENSSL_free(plain);
	BN_free(modulus);
	EVP_PKEY_free(key);
	return good ? 0 :
		      bc_fail(-EINVAL,
			      "the key that signs PCR values is no RSA key that a TPM takes");
}

static int find_signature(struct bc_policy *policy, struct bc_token_job *job)
{
	struct bc_pcr_signature *wanted = &policy->signed_values;
	TPM2B_DIGEST present = extend_by_pcrs(empty_policy, policy, policy->part->signed_pcrs);
	int found;

	wanted->pcrs = policy->part->signed_pcrs;
	memcpy(wanted->policy, present.buffer, BC_SHA256_SIZE);
	found = bc_pcr_signature_find(job->signature_file, wanted);
	if (found)
		return found > 0 ? 0 : bc_fail(-EINVAL, "%s", bc_error_message());
	/* Not BCS_PCRS_CHANGED, since to enrol again would not help. */
	return bc_token_fail(
		job, BCS_TOKEN_ABSENT,
		"the TPM's PCR %s has a value that its key has not signed; boot what is "
		"signed, or sign this with `systemd-measure sign`",
		bc_pcr_list_text(wanted->pcrs).text);
}

int bc_policy_read(struct bc_policy *policy, struct bc_tpm *tpm)
{
	const struct bc_tpm2_part *part = &tpm->job->record.tpm2;
	int err;

	*policy = (struct bc_policy){ .part = part };
	if (!uses_pcrs(part))
		return 0;
	err = bc_tpm_read_pcrs(tpm, part->pcrs | part->signed_pcrs | BOOT_PCRS, policy->values);
	if (err || !part->signed_pcrs)
		return err;
	return read_signing_key(policy) ?: find_signature(policy, tpm->job);
}

int bc_policy_check(const struct bc_policy *policy, struct bc_tpm *tpm)
{
	const struct bc_tpm2_part *part = policy->part;
	const uint8_t *boot = policy->values[BC_BOOT_PCR];
	uint32_t changed = 0;

	for (int pcr = 0; pcr < BC_PCRS; pcr++)
		if (memcmp(policy->values[pcr], part->hints[pcr], BC_PCR_HINT_SIZE) != 0)
			changed |= part->pcrs & 1U << pcr;
	if (!bc_all_zero(boot, BC_SHA256_SIZE) &&
	    memcmp(boot, part->boot_value, BC_SHA256_SIZE) != 0)
		changed |= BOOT_PCRS;
	if (!changed)
		return 0;
	return bc_token_fail(tpm->job, BCS_PCRS_CHANGED, "the TPM's PCR%s %s ha%s changed%s",
			     changed & (changed - 1) ? "s" : "", bc_pcr_list_text(changed).text,
			     changed & (changed - 1) ? "ve" : "s",
			     changed == BOOT_PCRS ? ", so other volumes were opened at boot" : "");
}

static int run_pcrs(struct bc_tpm *tpm, ESYS_TR session, uint32_t pcrs)
{
	const TPML_PCR_SELECTION selection = bc_tpm_selection(pcrs);

	return bc_tpm_check(tpm,
			    Esys_PolicyPCR(tpm->esys, session, BC_NO_SESSIONS, &(TPM2B_DIGEST){ 0 },
					   &selection),
			    "check its PCRs");
}

static int run_signed(const struct bc_policy *policy, struct bc_tpm *tpm, ESYS_TR session)
{
	const struct bc_pcr_signature *given = &policy->signed_values;
	TPMT_SIGNATURE signature = { .sigAlg = TPM2_ALG_RSASSA,
				     .signature.rsassa.hash = TPM2_ALG_SHA256 };
	TPM2B_DIGEST approved = empty_policy, hashed = empty_policy;
	const TPM2B_NAME name = signing_name(policy);
	TPMT_TK_VERIFIED *ticket = NULL;
	ESYS_TR key;
	TSS2_RC rc = Esys_LoadExternal(tpm->esys, BC_NO_SESSIONS, NULL, &policy->signing_key,
				       ESYS_TR_RH_OWNER, &key);

	if (rc)
		return bc_tpm_check(tpm, rc, "load the key that signs PCR values");
	memcpy(approved.buffer, given->policy, BC_SHA256_SIZE);
	SHA256(approved.buffer, approved.size, hashed.buffer);
	signature.signature.rsassa.sig.size = given->signature.size;
	memcpy(signature.signature.rsassa.sig.buffer, given->signature.data, given->signature.size);
	rc = Esys_VerifySignature(tpm->esys, key, BC_NO_SESSIONS, &hashed, &signature, &ticket);
	Esys_FlushContext(tpm->esys, key);
	rc = rc	   ?:
		     Esys_PolicyAuthorize(tpm->esys, session, BC_NO_SESSIONS, &approved,
					  &(TPM2B_NONCE){ 0 }, &name, ticket);
	Esys_Free(ticket);
	return bc_tpm_check(tpm, rc, "accept the signature of its PCRs");
}

int bc_policy_run(const struct bc_policy *policy, struct bc_tpm *tpm, ESYS_TR session)
{
	const struct bc_tpm2_part *part = policy->part;
	const TPML_DIGEST branches = boot_branches(policy);
	const char *what = "follow the key's policy";
	int err = bc_tpm_check(tpm, Esys_PolicyRestart(tpm->esys, session, BC_NO_SESSIONS), what);

	if (!err && part->signed_pcrs)
		err = run_pcrs(tpm, session, part->signed_pcrs) ?: run_signed(policy, tpm, session);
	if (!err && uses_pcrs(part))
		err = run_pcrs(tpm, session, BOOT_PCRS) ?:
							  bc_tpm_check(
								  tpm,
								  Esys_PolicyOR(tpm->esys, session, BC_NO_SESSIONS, &branches),
								  what);
	if (!err && part->pcrs)
		err = run_pcrs(tpm, session, part->pcrs);
	if (!err && part->with_pin)
		err = bc_tpm_check(tpm, Esys_PolicyAuthValue(tpm->esys, session, BC_NO_SESSIONS),
				   what);
	if (err)
		return err;
	return bc_tpm_check(
		tpm, Esys_PolicyCommandCode(tpm->esys, session, BC_NO_SESSIONS, TPM2_CC_Unseal),
		what);
}
