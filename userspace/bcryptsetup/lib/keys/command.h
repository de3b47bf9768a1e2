/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A key from a program: format-spec/keys.md. */
#ifndef BC_KEYS_COMMAND_H
#define BC_KEYS_COMMAND_H

#include "lib/keys/key.h"

/*
 * Runs the key's program, without a shell, on @challenge, which may be NULL. Its standard error is
 * ours.
 */
int bc_key_command_run(const struct bcs_key *key, struct bc_secret *answer,
		       const uint8_t *challenge);

#endif
