/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A key from a program: format-spec/keys.md. */
#ifndef BC_CLI_VOLUME_COMMAND_H
#define BC_CLI_VOLUME_COMMAND_H

#include "base/secure_memory.h"

/* Runs @program, without a shell, on @challenge, which may be NULL. Its standard error is ours. */
int cli_key_command_run(struct bc_secret *answer, const char *program, const uint8_t *challenge);

#endif
