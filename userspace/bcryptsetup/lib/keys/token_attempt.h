/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Trying one token key on a volume, and saying why it failed. */
#ifndef BC_KEYS_TOKEN_ATTEMPT_H
#define BC_KEYS_TOKEN_ATTEMPT_H

#include "lib/keys/kinds.h"

struct bc_token_attempt {
	const struct bc_token_key *key;

	struct bc_failure failure; /* the line for the user */
	enum bc_factor failed; /* which token */
	enum bcs_status status; /* what that said */
	bool has_asked; /* every token was there, and it came to a question or a touch */
};

/* Whether an attempt would get as far as its questions. */
bool bc_token_key_is_ready(struct bc_unlocking *unlocking, const struct bc_token_key *key);
/* 1 if that unlocks the volume, 0 if another key may, or an error that none would mend. */
int bc_token_attempt(struct bc_unlocking *unlocking, struct bc_token_attempt *attempt);

#endif
