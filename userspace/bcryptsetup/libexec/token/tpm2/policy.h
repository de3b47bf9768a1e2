/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The conditions on which a TPM unseals: the policy of format-spec/tokens.md. */
#ifndef BC_TOKEN_TPM2_POLICY_H
#define BC_TOKEN_TPM2_POLICY_H

#include "libexec/token/tpm2/signature.h"
#include "libexec/token/tpm2/tpm.h"

struct bc_policy {
	const struct bc_tpm2_part *part;
	uint8_t values[BC_PCRS][BC_SHA256_SIZE]; /* the PCRs as they are now */
	TPM2B_PUBLIC signing_key;
	struct bc_pcr_signature signed_values;
};

/* For the TPM's job: read the PCRs, and find the signature of those that need one. */
int bc_policy_read(struct bc_policy *policy, struct bc_tpm *tpm);
/* Fails, and says which, if a PCR is not as it was enrolled. */
int bc_policy_check(const struct bc_policy *policy, struct bc_tpm *tpm);
/* Computed here and not in a trial session, so that it takes nobody's word. */
TPM2B_DIGEST bc_policy_digest(const struct bc_policy *policy);
int bc_policy_run(const struct bc_policy *policy, struct bc_tpm *tpm, ESYS_TR session);

#endif
