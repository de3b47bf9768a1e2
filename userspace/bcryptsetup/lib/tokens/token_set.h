/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tokens of one key, from their record to the secret that they give together. */
#ifndef BC_TOKENS_TOKEN_SET_H
#define BC_TOKENS_TOKEN_SET_H

#include "lib/crypto/credential.h"
#include "lib/keys/key.h"
#include "lib/tokens/program.h"

/* It lies in locked memory. Its functions' messages name neither the volume nor the status. */
struct bc_token_set {
	struct bcs_key *key; /* says where the tokens are, and asks for PINs */
	const char *name; /* the volume's, for prompts */
	bool is_new; /* so it has no slot yet */
	bool may_use_last_try;
	struct bc_token_record record;
	struct bc_token_job jobs[BC_TOKEN_KINDS];
	uint8_t pin_share[BC_TOKEN_SECRET_SIZE]; /* what a TPM's PIN adds to its secret */

	enum bc_factor failed; /* the token that a failure came from */
	enum bcs_status status; /* and why, if it said */
};

#define bc_for_each_token(kind, record)                                               \
	for (enum bc_factor kind = BC_FACTOR_TPM2; (kind) < BC_TOKEN_KINDS; (kind)++) \
		if (bc_token_needs(record, kind))

/* Free it with bc_secret_free(). */
int bc_token_set_new(struct bc_token_set **set, struct bcs_key *key, const char *name,
		     const struct bc_token_record *record);
/* One task of one token. Only a survey or an enrolment changes ->record. */
int bc_token_set_run(struct bc_token_set *set, enum bc_factor kind, enum bc_token_task task);
/* Puts a PIN in the form in which that token takes it. */
int bc_token_set_take_pin(struct bc_token_set *set, enum bc_factor kind, struct bc_secret pin);
int bc_token_set_ask_pin(struct bc_token_set *set, enum bc_factor kind);
bool bc_token_has_pin(const struct bc_token_record *record, enum bc_factor kind);
bool bc_token_needs_person(const struct bc_token_record *record, enum bc_factor kind);

/* Get the secrets that need no person, and see that the other tokens are there. */
int bc_token_set_prepare(struct bc_token_set *set);
/* Then get the rest, with the PINs that have been taken, or else by asking. */
int bc_token_set_finish(struct bc_token_set *set);
/* Either secret counts only if the record names it. */
int bc_token_set_credential(const struct bc_token_set *set, struct bc_credential **credential,
			    const struct bc_secret *passphrase, enum bc_secret_form form,
			    const struct bc_secret *factor_file);

#endif
