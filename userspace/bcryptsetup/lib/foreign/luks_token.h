/* SPDX-License-Identifier: GPL-2.0-or-later */
/* LUKS2's tokens: a kernel keyring, or one of libcryptsetup's plugins, gives a slot's passphrase. */
#ifndef BC_FOREIGN_LUKS_TOKEN_H
#define BC_FOREIGN_LUKS_TOKEN_H

#include "lib/foreign/luks_header.h"

#define BC_LUKS_TOKENS 32

struct bc_token {
	const char *type; /* any text; lasts as long as the volume */
	int id;
	bool slots[BC_LUKS_SLOTS]; /* its key slots, of those that unlock the data */
	/* The highest of theirs: 0 to be used only on request, 1 as usual, 2 first; -1 for no slot. */
	int priority;
};

/* Fills in those that the header has, and returns how many. Loads no plugin. */
size_t bc_tokens_list(const struct bc_luks *luks, struct bc_token tokens[BC_LUKS_TOKENS]);

/*
 * @pin may be NULL, and so may @opened, which gets the key slot. -ENOANO if the token wants a PIN,
 * -EKEYREJECTED for a wrong PIN or passphrase, and -ENOKEY if the token gives nothing. The message
 * does not name the volume or the token.
 */
int bc_token_unlock(const struct bc_luks *luks, const struct bc_token *token,
		    const struct bc_secret *pin, struct bc_secret *key, int *opened);

#endif
