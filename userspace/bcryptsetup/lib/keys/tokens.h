/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether to try a volume's token keys, and what follows if they fail. */
#ifndef BC_KEYS_TOKENS_H
#define BC_KEYS_TOKENS_H

#include "lib/keys/kinds.h"

/* Tries those that are wanted, and then, if that is allowed, @otherwise. */
int bc_tokens_unlock(struct bc_unlocking *unlocking, int (*otherwise)(struct bc_unlocking *));

#endif
