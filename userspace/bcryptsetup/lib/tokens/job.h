/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the library and a token program say to each other. Each kind of token has a program of its
 * own, in libexec/token/, which alone links that kind's libraries. So they are needed only when
 * used, they leave the host process alone, they never see a master key, and a token that hangs can
 * be given up by killing the program.
 *
 * The library writes one job to the program's standard input, a socket, and reads it back filled in.
 */
#ifndef BC_TOKENS_JOB_H
#define BC_TOKENS_JOB_H

#include <limits.h>

#include "base/error.h"
#include "lib/codec/token_record.h"

/* For a TPM, the KDF's output stands in for the PIN. FIDO2 allows 63 bytes. */
#define BC_TOKEN_PIN_MAX 63

/* A program that takes this much longer than its timeout is killed. */
#define BC_TOKEN_GRACE_SECONDS 2

/* An enrolment is a survey, ENROL, and then an unlocking. That is a probe, and then UNLOCK. */
enum bc_token_task {
	/*
	 * Whether the token is there and can make the key that the record's settings ask for. It needs
	 * no person, and uses up no try. Tang fills in its server key and thumbprint. FIDO2 clears
	 * with_pin, with a warning, if the token has no PIN or verifies its user by itself.
	 */
	BC_TOKEN_SURVEY,
	/* Fill in the rest of this kind's part of the record, and the secret. */
	BC_TOKEN_ENROL,
	/* Whether the enrolled token is there and may answer. No person, and no try used up. */
	BC_TOKEN_PROBE,
	/* Fill in the secret. The PIN is tried once at most. */
	BC_TOKEN_UNLOCK,
	BC_TOKEN_TASKS
};

/* It lies in locked memory. */
struct bc_token_job {
	uint32_t size; /* of this struct, which tells a program of another release */
	enum bc_token_task task;
	uint32_t timeout; /* in seconds */
	char device
		[PATH_MAX]; /* "auto" or the user's; a survey or a probe may name what it found */
	char signature_file[PATH_MAX]; /* empty for the default */
	char pin[BC_TOKEN_PIN_MAX + 1];
	size_t pin_size;
	struct bc_token_record record;

	uint8_t secret[BC_TOKEN_SECRET_SIZE];
	int tries_left; /* wrong PINs until the token locks; -1 if that is not known */
	enum bcs_status status;
	/* Both name the token, the cause and the next step, but no volume, option or verb. */
	char message[BC_MESSAGE_MAX / 2], warning[BC_MESSAGE_MAX / 2];
};

#endif
