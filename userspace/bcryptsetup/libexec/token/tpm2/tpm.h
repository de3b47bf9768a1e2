/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A connection to a TPM: its PCRs, its storage key, and sessions that are salted to that. */
#ifndef BC_TOKEN_TPM2_TPM_H
#define BC_TOKEN_TPM2_TPM_H

#include <tss2/tss2_esys.h>

#include "libexec/token/serve.h"

#define BC_TPM_HANDLES 4
#define BC_NO_SESSIONS ESYS_TR_NONE, ESYS_TR_NONE, ESYS_TR_NONE

struct bc_tpm {
	struct bc_token_job *job;
	TSS2_TCTI_CONTEXT *tcti;
	ESYS_CONTEXT *esys;
	ESYS_TR storage_key;
	/* Without the kernel's resource manager, what is not flushed fills the TPM up. */
	ESYS_TR handles[BC_TPM_HANDLES];
	unsigned int handle_count;
};

/* To the job's device. Close it after a failure too. */
int bc_tpm_open(struct bc_tpm *tpm, struct bc_token_job *job);
void bc_tpm_close(struct bc_tpm *tpm);
/* 0 for success; otherwise fails with "the TPM cannot @what", or -EAGAIN if a PCR was extended. */
int bc_tpm_check(struct bc_tpm *tpm, TSS2_RC rc, const char *what);
/* The same for a call that has made *@handle, which is then flushed at the close. */
int bc_tpm_check_new(struct bc_tpm *tpm, TSS2_RC rc, const ESYS_TR *handle, const char *what);
/* A response code without the number of the parameter, handle or session that it is about. */
TSS2_RC bc_tpm_cause(TSS2_RC rc);

TPML_PCR_SELECTION bc_tpm_selection(uint32_t pcrs);
/* Fills in the values of @pcrs. */
int bc_tpm_read_pcrs(struct bc_tpm *tpm, uint32_t pcrs, uint8_t values[BC_PCRS][BC_SHA256_SIZE]);
/* Sets the job's tries_left, and fails if the TPM takes no PIN now. */
int bc_tpm_check_lockout(struct bc_tpm *tpm);

/* storage_key.c. Both set ->storage_key: to one for a new key, or to the one with that @digest. */
int bc_tpm_choose_storage_key(struct bc_tpm *tpm, uint8_t digest[BC_SHA256_SIZE]);
int bc_tpm_find_storage_key(struct bc_tpm *tpm, const uint8_t digest[BC_SHA256_SIZE]);
/* @direction is TPMA_SESSION_DECRYPT for a secret that goes in, or _ENCRYPT for one that comes out. */
int bc_tpm_start_session(struct bc_tpm *tpm, TPM2_SE type, TPMA_SESSION direction,
			 ESYS_TR *session);
/* The digest in the name of an object whose name algorithm is SHA-256. */
void bc_tpm_digest_public(const TPMT_PUBLIC *area, uint8_t digest[BC_SHA256_SIZE]);

#endif
