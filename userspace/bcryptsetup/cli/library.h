/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command as a client of libbcryptsetup. A file of verbs needs no other header for that. */
#ifndef BC_CLI_LIBRARY_H
#define BC_CLI_LIBRARY_H

#include "base/error.h"
#include "cli/message_terms.h"
#include "cli/options/new_key.h"
#include "cli/options/open.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/verb.h"

/* Exists while a verb runs. */
extern struct bcs_context *cli_context;

/* Run @verb with a context, and free what it leaves in @call. */
int cli_run(const struct cli_verb *verb, struct cli_call *call);

/* Turn the result of a library call into ours: 0, or a negative errno with its message. */
int cli_check(enum bcs_status status);
/* The same, and print the report in call->json, which some failures have too. */
int cli_check_and_print(const struct cli_call *call, enum bcs_status status);

/*
 * For a callback that has failed with @err: give the library our message. False, unless @err is 0.
 */
bool cli_answer(int err);

/* Make call->key from the options, and unless @device is NULL, call->volume. */
int cli_take_volume(struct cli_call *call, const char *device);
int cli_take_new_key(struct cli_call *call);
/* call->mapping is the open volume that the first operand names. */
int cli_take_mapping(struct cli_call *call);

#endif
