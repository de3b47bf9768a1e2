/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kinds of key that our own format has. To add one, specify it in format-spec/keys.md, give it
 * a number in lib/codec/slots.h and its settings in bcryptsetup.h, write its struct bc_key_methods
 * in a file of this folder, and list that in kinds.c.
 */
#ifndef BC_KEYS_KINDS_H
#define BC_KEYS_KINDS_H

#include "lib/crypto/key_text.h"
#include "lib/keys/key.h"
#include "lib/volume/change.h"
#include "lib/volume/token_records.h"

/* One attempt to unlock a volume. */
struct bc_unlocking {
	struct bc_volume *volume;
	struct bcs_key *key;
	const char *prompt; /* "Passphrase to remove"; NULL for the usual one */
	/* Holds the data, or is NULL. It can confirm a volume key that the header cannot. */
	struct bc_device *data;
	/* Whether to accept a volume key that nothing confirms; if not, what would allow that. */
	bool may_assume;
	const char *how_to_assume;
	bool tokens_first; /* even if the key does not choose them */
	bool asks_more; /* with that: standard input has further secrets, for a new key */
	bool key_matters; /* the call acts on the key that unlocks, so no token is picked for the user */
	const char *tokens_withheld; /* words for when only {token_only} tries them */
	bool no_warning; /* of bands that are not good */
	bool keep_credential;
	struct bc_secret *kept_secret; /* unless NULL, gets a passphrase or key file that works */

	struct bc_secret factor;
	struct bc_secret
		given; /* the key file, once a token key has had it: a pipe gives it once */
	struct bc_credential *credential; /* if kept: the one that worked, for bc_secret_free() */
};

#define BC_SHORT_PASSPHRASE 8

/* A key that is being made. */
struct bc_enrolment {
	struct bcs_enrol_params params;
	struct bcs_key *source, *factor_source;
	const char *name; /* the volume's, for prompts */
	const struct bc_header *header; /* needed to generate a key, and for tokens */
	struct bc_new_tokens *tokens; /* NULL unless tokens are to hold it */

	struct bc_new_key key;
	struct bc_secret text; /* a generated key, for `deliver` */
	bool delivered, is_short;
};

/* Either pair may be NULL. */
struct bc_key_methods {
	/* Whether the key's settings choose this kind; then get the secret, and try it. */
	bool (*is_offered)(const struct bcs_key_params *params);
	int (*unlock)(struct bc_unlocking *unlocking);
	/* The same for a new key: fill in the credential and the kind of enrolment->key. */
	bool (*is_wanted)(const struct bc_enrolment *enrolment);
	int (*make)(struct bc_enrolment *enrolment);
};

extern const struct bc_key_methods bc_volume_key_methods, bc_shares_methods, bc_recovery_methods;
extern const struct bc_key_methods bc_command_methods, bc_passphrase_methods, bc_token_methods;

/* Gets the secret, again if a person gave a wrong one, and warns of bands that are not good. */
int bc_keys_unlock(struct bc_unlocking *unlocking);
void bc_keys_warn_of_bands(const struct bc_volume *volume);

/* Call it first: it finds bad settings before anything is asked. Release it after a failure too. */
int bc_enrolment_init(struct bc_enrolment *enrolment, const struct bcs_enrol_params *params,
		      struct bcs_key *source);
/* Get the secret. A command is given key.challenge, which starts out random. */
int bc_enrolment_make(struct bc_enrolment *enrolment, const char *name);
/* @err tells whether the key was stored. */
void bc_enrolment_release(struct bc_enrolment *enrolment, int err);

/* For the kinds: try ->credential, and free it unless it works. @token may be NULL. */
int bc_keys_try_credential(struct bc_unlocking *unlocking, const struct bc_token_key *token);
/* The same for a secret that a person or a file gave, or one that we once generated. */
int bc_keys_try_secret(struct bc_unlocking *unlocking, const struct bc_secret *secret);
int bc_keys_try_generated(struct bc_unlocking *unlocking, const uint8_t *secret);
/*
 * The same for a new key. A generated one takes @count lines of text, which the caller then adds.
 */
int bc_enrolment_take_secret(struct bc_enrolment *enrolment,
			     int (*read)(struct bc_enrolment *enrolment, struct bc_secret *secret),
			     enum bc_secret_form form);
int bc_enrolment_generate(struct bc_enrolment *enrolment, uint8_t *secret, unsigned int count);
void bc_enrolment_add_line(struct bc_enrolment *enrolment, const struct bc_keytext_form *form,
			   const void *payload);

#endif
