// SPDX-License-Identifier: GPL-2.0-or-later
/* The storage key, which is pinned: only the TPM that has it can read a session's salt. */
#include <string.h>

#include <openssl/sha.h>
#include <tss2/tss2_mu.h>

#include "libexec/token/tpm2/tpm.h"

#define PERSISTENT_HANDLE 0x81000001

#define AES_128_CFB                                                                     \
	{                                                                               \
		.algorithm = TPM2_ALG_AES, .keyBits.aes = 128, .mode.aes = TPM2_ALG_CFB \
	}

static const TPM2B_PUBLIC template = {
	.publicArea = {
		.type = TPM2_ALG_ECC,
		.nameAlg = TPM2_ALG_SHA256,
		.objectAttributes = TPMA_OBJECT_FIXEDTPM | TPMA_OBJECT_FIXEDPARENT |
				    TPMA_OBJECT_SENSITIVEDATAORIGIN | TPMA_OBJECT_USERWITHAUTH |
				    TPMA_OBJECT_NODA | TPMA_OBJECT_RESTRICTED | TPMA_OBJECT_DECRYPT,
		.parameters.eccDetail = { .symmetric = AES_128_CFB,
					  .scheme.scheme = TPM2_ALG_NULL,
					  .curveID = TPM2_ECC_NIST_P256,
					  .kdf.scheme = TPM2_ALG_NULL },
	},
};

void bc_tpm_digest_public(const TPMT_PUBLIC *area, uint8_t digest[BC_SHA256_SIZE])
{
	uint8_t bytes[sizeof(*area)];
	size_t size = 0;

	Tss2_MU_TPMT_PUBLIC_Marshal(area, bytes, sizeof(bytes), &size);
	SHA256(bytes, size, digest);
}

/*
 * From the public key to which tpm2-tss will really encrypt the salt. It does not compare that with
 * the name that the TPM gave, so an impostor could give the true name and a key of its own.
 */
static int digest_key(struct bc_tpm *tpm, uint8_t digest[BC_SHA256_SIZE])
{
	TPM2B_PUBLIC public = { 0 };
	TPM2B_NAME name = { 0 };
	uint8_t *bytes = NULL;
	size_t size = 0, at = 0;
	uint32_t handle, type;
	TSS2_RC rc = Esys_TR_Serialize(tpm->esys, tpm->storage_key, &bytes, &size);

	rc = rc ?: Tss2_MU_UINT32_Unmarshal(bytes, size, &at, &handle);
	rc = rc ?: Tss2_MU_TPM2B_NAME_Unmarshal(bytes, size, &at, &name);
	rc = rc ?: Tss2_MU_UINT32_Unmarshal(bytes, size, &at, &type);
	rc = rc ?: Tss2_MU_TPM2B_PUBLIC_Unmarshal(bytes, size, &at, &public);
	Esys_Free(bytes);
	if (!rc)
		bc_tpm_digest_public(&public.publicArea, digest);
	return bc_tpm_check(tpm, rc, "show its storage key");
}

/* 1 if there is one. */
static int use_persistent(struct bc_tpm *tpm, uint8_t digest[BC_SHA256_SIZE])
{
	TSS2_RC rc = Esys_TR_FromTPMPublic(tpm->esys, PERSISTENT_HANDLE, BC_NO_SESSIONS,
					   &tpm->storage_key);

	if (bc_tpm_cause(rc) == TPM2_RC_HANDLE)
		return 0;
	return bc_tpm_check(tpm, rc, "show its storage key") ?: digest_key(tpm, digest) ?: 1;
}

/* 0 if the owner hierarchy has a password. Nothing is stored in the TPM. */
static int use_derived(struct bc_tpm *tpm, uint8_t digest[BC_SHA256_SIZE])
{
	TSS2_RC rc = Esys_CreatePrimary(tpm->esys, ESYS_TR_RH_OWNER, ESYS_TR_PASSWORD, ESYS_TR_NONE,
					ESYS_TR_NONE, &(TPM2B_SENSITIVE_CREATE){ 0 }, &template,
					NULL, &(TPML_PCR_SELECTION){ 0 }, &tpm->storage_key, NULL,
					NULL, NULL, NULL);

	if (bc_tpm_cause(rc) == TPM2_RC_BAD_AUTH)
		return 0;
	return bc_tpm_check_new(tpm, rc, &tpm->storage_key, "make its storage key") ?:
		       digest_key(tpm, digest)					    ?:
										      1;
}

static int fail_owned(struct bc_tpm *tpm)
{
	return bc_token_fail(
		tpm->job, BCS_TOKEN_LOCKED_OUT,
		"the TPM has an owner password, and no storage key for us at %#x; remove "
		"the password, or make that key",
		PERSISTENT_HANDLE);
}

int bc_tpm_choose_storage_key(struct bc_tpm *tpm, uint8_t digest[BC_SHA256_SIZE])
{
	/* The derived one outlasts whatever another system does to the persistent one. */
	int found = use_derived(tpm, digest) ?: use_persistent(tpm, digest);

	return found ? MIN(found, 0) : fail_owned(tpm);
}

int bc_tpm_find_storage_key(struct bc_tpm *tpm, const uint8_t digest[BC_SHA256_SIZE])
{
	uint8_t seen[BC_SHA256_SIZE];
	int found = use_persistent(tpm, seen);

	if (!found || (found > 0 && memcmp(seen, digest, sizeof(seen)) != 0))
		found = use_derived(tpm, seen);
	if (found <= 0)
		return found ?: fail_owned(tpm);
	if (memcmp(seen, digest, sizeof(seen)) != 0)
		return bc_token_fail(
			tpm->job, BCS_WRONG_TOKEN,
			"this is not the TPM that was enrolled, or it has been cleared");
	return 0;
}

int bc_tpm_start_session(struct bc_tpm *tpm, TPM2_SE type, TPMA_SESSION direction, ESYS_TR *session)
{
	TSS2_RC rc = Esys_StartAuthSession(tpm->esys, tpm->storage_key, ESYS_TR_NONE,
					   BC_NO_SESSIONS, NULL, type, &(TPMT_SYM_DEF)AES_128_CFB,
					   TPM2_ALG_SHA256, session);
	int err = bc_tpm_check_new(tpm, rc, session, "start a session");

	if (err)
		return err;
	rc = Esys_TRSess_SetAttributes(tpm->esys, *session,
				       direction | TPMA_SESSION_CONTINUESESSION, 0xff);
	return bc_tpm_check(tpm, rc, "encrypt a session");
}
