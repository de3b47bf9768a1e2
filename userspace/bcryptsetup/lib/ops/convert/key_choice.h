/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which keys survive a new master key or a new header. None goes unless the user has seen its name. */
#ifndef BC_OPS_CONVERT_KEY_CHOICE_H
#define BC_OPS_CONVERT_KEY_CHOICE_H

#include "lib/ops/convert/job.h"

/* The sets have a bit for each slot. */
struct bc_key_choice {
	struct bc_job *job;
	uint64_t used;
	uint64_t carriable; /* can be kept without their secrets */
	uint64_t askable; /* can be kept with a secret that is typed */
	/* Words for a list: passphrase "Ann". */
	struct bc_phrase (*describe)(const struct bc_key_choice *choice, int slot);
	/* Unlocks with @key, keeps what is needed of it, and gives its slot. -ENOKEY for an empty one. */
	int (*take)(struct bc_key_choice *choice, struct bcs_key *key, int *slot);

	uint64_t given, carried; /* the result; the caller has put its own key in the first */
};

/* Gets the secrets, lists every key with its fate, and sets the job's ->dropped. */
int bc_choose_keys(struct bc_key_choice *choice);
/* Asks whether to go on with @action, a sentence without its full stop. */
int bc_confirm_keys(const struct bc_key_choice *choice, const char *action);

/* For a choice among the keys of the job's own volume. */
uint64_t bc_choice_used_slots(const struct bc_volume *volume);
struct bc_phrase bc_choice_describe_slot(const struct bc_key_choice *choice, int slot);
/* Unlocks a second copy of it, for bc_volume_free(). Unless @secret is NULL, it gets what was given. */
int bc_choice_unlock(const struct bc_key_choice *choice, struct bcs_key *key,
		     struct bc_volume **copy, struct bc_secret *secret);

#endif
