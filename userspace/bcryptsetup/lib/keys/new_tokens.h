/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The settings of a token key that is being made. token_enrolment.c makes it. */
#ifndef BC_KEYS_NEW_TOKENS_H
#define BC_KEYS_NEW_TOKENS_H

#include "lib/keys/kinds.h"

struct bc_new_tokens {
	struct bcs_token_params params;
	struct bc_token_record record; /* its settings, and in the end all of it */
	bool default_costs; /* no KDF was asked for, so a renewal keeps the old costs */
};

/* Finds bad settings before anything is asked. */
int bc_new_tokens_init(struct bc_enrolment *enrolment);
/* For a renewal: take the settings and the label of that slot of the unlocked @volume. */
int bc_new_tokens_inherit(struct bc_enrolment *enrolment, const struct bc_volume *volume);

#endif
