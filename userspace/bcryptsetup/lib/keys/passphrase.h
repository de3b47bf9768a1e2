/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keys that are a passphrase or a key file, with or without a factor file. */
#ifndef BC_KEYS_PASSPHRASE_H
#define BC_KEYS_PASSPHRASE_H

#include "lib/keys/key.h"

/*
 * The exact bytes of a new secret for @name: from memory or a file, or asked for twice. Always
 * clear it.
 */
int bc_passphrase_read_new(struct bcs_key *key, struct bc_secret *secret, const char *name);
/*
 * After @secret was refused, by a volume of @ours or not: warn of what may be wrong with the key
 * file.
 */
void bc_passphrase_hint_at_file(const struct bcs_key *key, struct bc_secret secret, bool ours);

#endif
