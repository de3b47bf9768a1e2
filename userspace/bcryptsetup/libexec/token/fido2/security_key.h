/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One security key: what it can do, and the requests of CTAP 2 that a job makes of it. */
#ifndef BC_FIDO2_SECURITY_KEY_H
#define BC_FIDO2_SECURITY_KEY_H

#include <fido.h>

#include "libexec/token/fido2/attached.h"

struct bc_fido2_key {
	struct bc_token_job *job;
	char path[BC_FIDO2_PATH_MAX];
	double deadline; /* by bc_clock() */
	fido_dev_t *device;
	fido_cbor_info_t *info;
};

/* Close it even if this fails. */
int bc_fido2_open(struct bc_fido2_key *key, struct bc_token_job *job, const char *path,
		  double deadline);
void bc_fido2_close(struct bc_fido2_key *key);

bool bc_fido2_has_hmac_secret(const struct bc_fido2_key *key);
/* CTAP 2.0 has one secret for each credential. Later versions have another for a verified user. */
bool bc_fido2_has_two_secrets(const struct bc_fido2_key *key);
/* The value of an option of CTAP's authenticatorGetInfo. */
bool bc_fido2_option(const struct bc_fido2_key *key, const char *name, bool if_absent);

/* Fills in the job's tries_left if its task needs the PIN. Fails if no PIN would be accepted. */
int bc_fido2_count_tries(struct bc_fido2_key *key);

enum bc_fido2_holding {
	BC_FIDO2_LACKS,
	BC_FIDO2_HOLDS,
	BC_FIDO2_WILL_NOT_SAY
};

/* Asks about the record's credential with no touch and no PIN. Gives one of those, or fails. */
int bc_fido2_holds_credential(struct bc_fido2_key *key);
/* Fails with BCS_WRONG_TOKEN. The key may be closed by now. */
int bc_fido2_fail_wrong_key(struct bc_fido2_key *key);

/* Each of these sends the PIN once at most, and may wait for the user. */
int bc_fido2_make_credential(struct bc_fido2_key *key);
int bc_fido2_get_secret(struct bc_fido2_key *key);

#endif
