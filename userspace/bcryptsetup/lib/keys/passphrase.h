/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keys that are a passphrase or a key file, with or without a factor file. */
#ifndef BC_KEYS_PASSPHRASE_H
#define BC_KEYS_PASSPHRASE_H

#include "lib/keys/kinds.h"

/* The key's secret or key file, or else the answer to the question @what. Always clear it. */
int bc_passphrase_read(struct bc_unlocking *unlocking, const char *what, struct bc_secret *secret);

/*
 * The exact bytes of a new secret for @name: from memory or a file, or asked for twice. Always
 * clear it.
 */
int bc_passphrase_read_new(struct bcs_key *key, struct bc_secret *secret, const char *name);
/* The same for a key of our format, which has some rules more. It is enrolled in that form. */
int bc_passphrase_read_enrolled(struct bc_enrolment *enrolment, struct bc_secret *secret);
enum bc_secret_form bc_passphrase_form(const struct bcs_key *key);
/*
 * After @secret was refused, by a volume of @ours or not: warn of what may be wrong with the key
 * file.
 */
void bc_passphrase_hint_at_file(const struct bcs_key *key, struct bc_secret secret, bool ours);

#endif
