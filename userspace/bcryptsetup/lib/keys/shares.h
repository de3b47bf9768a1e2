/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keys in shares, which are collected from files and from the prompt. */
#ifndef BC_KEYS_SHARES_H
#define BC_KEYS_SHARES_H

#include "lib/keys/kinds.h"

/*
 * Starts with the text @typed, or if that is NULL with the key's files, and asks for more as need
 * be.
 */
int bc_shares_unlock(struct bc_unlocking *unlocking, const struct bc_secret *typed);

#endif
