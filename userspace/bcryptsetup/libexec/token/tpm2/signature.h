/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Signed PCR values, in the JSON that `systemd-measure sign` writes. */
#ifndef BC_TOKEN_TPM2_SIGNATURE_H
#define BC_TOKEN_TPM2_SIGNATURE_H

#include "lib/codec/token_record.h"

#define BC_PCR_SIGNATURES_MAX BC_MIB

struct bc_pcr_signature {
	/* What is wanted. */
	uint32_t pcrs;
	uint8_t fingerprint[BC_SHA256_SIZE], policy[BC_SHA256_SIZE];

	BC_BYTES(512) signature;
};

/* 1 if @text, which ends with a NUL, has it; 0 if not; -EINVAL, with no message, if it is no such file. */
int bc_pcr_signature_parse(const char *text, struct bc_pcr_signature *wanted);
/* The same in the file @path; or if that is empty, where systemd keeps it. -ENOENT if there is none. */
int bc_pcr_signature_find(const char *path, struct bc_pcr_signature *wanted);

#endif
