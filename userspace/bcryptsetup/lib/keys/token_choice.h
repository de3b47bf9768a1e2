/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of a volume's token keys the user means, and in what order to try them. */
#ifndef BC_KEYS_TOKEN_CHOICE_H
#define BC_KEYS_TOKEN_CHOICE_H

#include "lib/keys/token_attempt.h"

struct bc_token_choice {
	struct bc_unlocking *unlocking;
	struct bc_token_key *keys; /* all of the volume's */
	struct bc_token_attempt *attempts; /* the chosen ones, in order */
	int key_count, count;
};

/* Free both arrays, after a failure too. */
int bc_token_choice_make(struct bc_token_choice *choice);
/* Fails if it matters which key unlocks, and several are chosen. */
int bc_token_choice_check_one(const struct bc_token_choice *choice);
/* Before the attempt @next: fails if the lines of standard input may be meant for another key. */
int bc_token_choice_check_pipe(const struct bc_token_choice *choice, int next);

#endif
