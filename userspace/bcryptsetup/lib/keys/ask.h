/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Secrets from a person, through the host's callback, or from the lines of standard input. */
#ifndef BC_KEYS_ASK_H
#define BC_KEYS_ASK_H

#include "lib/keys/key.h"

/* Whether a person answers, so that asking again makes sense. */
bool bc_ask_is_interactive(void);
/* Whether the next line of standard input does. */
bool bc_ask_is_piped(void);
/* Waits, within the key's timeout, until standard input has something or ends. */
int bc_ask_await_input(const struct bcs_key *key);
/* Whether a secret is piped in, so that no token is to be tried. It may have to wait. */
int bc_ask_has_input(const struct bcs_key *key, bool *piped);

/*
 * One line, perhaps empty, asked for with "@what for @name: ". -ENODATA at the end of input,
 * -EMSGSIZE if it is too long, and -ETIMEDOUT after the key's timeout.
 */
int bc_ask(struct bcs_key *key, enum bcs_question_kind kind, const char *what, const char *name,
	   struct bc_secret *line);
/* The same, but an empty one is -ENOKEY. */
int bc_ask_passphrase(struct bcs_key *key, enum bcs_question_kind kind, const char *what,
		      const char *name, struct bc_secret *line);
/* A new passphrase or PIN, which a person must type twice. Always clear it. */
int bc_ask_new(struct bcs_key *key, enum bcs_question_kind kind, const char *name,
	       struct bc_secret *line);

/* 0 for no limit. */
uint32_t bc_ask_tries(const struct bcs_key *key);
/* Whether to ask again after @err, which may come of a typing mistake. *@used starts at 0. */
bool bc_ask_again(struct bcs_key *key, int err, unsigned int *used);
/* The same, if @err is a wrong or empty secret that was asked for. */
bool bc_ask_retry(struct bcs_key *key, int err, unsigned int *used);

/*
 * Gives @err, a question's. Where a file would have done better, the message names that @setting.
 */
int bc_ask_advise_file(const struct bcs_key *key, int err, const char *setting);

#endif
