/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A key handle: where a secret comes from, whatever format it is for. */
#ifndef BC_KEYS_KEY_H
#define BC_KEYS_KEY_H

#include "base/error.h"
#include "base/secure_memory.h"

struct bcs_key {
	struct bcs_key_params params;

	/* What a pipe gave, since it would not give it again. */
	struct bc_secret factor, tcrypt_pool;
	/* See struct bcs_question. */
	bool last_was_wrong, guessed, never_guess;
	unsigned int guesses;

	/* For a line of bcrypttab, whose settings serve whichever format and source turn up. */
	bool at_boot;
	const char *boot_name; /* in an initramfs, the mapping's: see lib/boot/identity.h */
	bool headless; /* nobody is asked anything */
	const char *passphrase_file; /* tcrypt: its first line is the passphrase */
};

/* Whether it names any part of a secret. */
bool bc_key_is_given(const struct bcs_key *key);
/* The same for what can be a token key's passphrase. */
static inline bool bc_key_has_secret(const struct bcs_key *key)
{
	return key->params.secret || key->params.key_file;
}

/* Whether it asks for tokens to be tried, where they would not be by default. */
bool bc_key_chooses_token(const struct bcs_key *key);

/* Either of those, for calls that can do without a key. */
static inline bool bc_key_is_offered(const struct bcs_key *key)
{
	return bc_key_is_given(key) || bc_key_chooses_token(key);
}

/* Fails if it names more than one source. */
int bc_key_check_one_source(const struct bcs_key *key);
/* Warn of the settings that count only for a key file or a prompt, for tokens, or of them all. */
void bc_key_ignore_tokens(const struct bcs_key *key, const char *when);
void bc_key_ignore_reading(const struct bcs_key *key, const char *when);
void bc_key_ignore(const struct bcs_key *key, const char *when);

/* The setting, such as "{key_file}", whose file or program @fits; or NULL. */
const char *bc_key_find_file(const struct bcs_key *key,
			     bool (*fits)(const char *path, const void *context),
			     const void *context);

/* Wipes what it has read. */
void bc_key_forget(struct bcs_key *key);

#endif
