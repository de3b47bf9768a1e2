// SPDX-License-Identifier: GPL-2.0-or-later
/* The context, and what a client can learn of a failure. */
#include <stdio.h>
#include <stdlib.h>

#include "base/process.h"
#include "base/status.h"
#include "lib/keys/ask.h"
#include "lib/ops/call.h"

const char *bcs_status_name(enum bcs_status status)
{
	return bc_status_name(status);
}

int bcs_status_errno(enum bcs_status status)
{
	return bc_status_errno(status);
}

const char *bcs_version(void)
{
	return BCRYPTSETUP_VERSION;
}

enum bcs_status bcs_context_new(const struct bcs_context_params *params,
				struct bcs_context **context)
{
	struct bcs_context *made = calloc(1, sizeof(*made));
	struct bcs_context_params *ours;
	char helper[PATH_MAX];

	*context = NULL;
	if (!made)
		return BCS_NO_MEMORY;
	ours = &made->host.params;
	if (bc_params_take(ours, params)) {
		free(made);
		return BCS_INVALID;
	}
	if (!ours->helper)
		ours->helper = bc_process_locate_own("helper", helper);
	bc_strings_keep(&made->strings, &ours->helper);
	bc_strings_keep(&made->strings, &ours->program_path);
	if (made->strings.failed) {
		bcs_context_free(made);
		return BCS_NO_MEMORY;
	}
	*context = made;
	return BCS_OK;
}

void bcs_context_free(struct bcs_context *context)
{
	if (context)
		bc_strings_free(&context->strings);
	free(context);
}

const char *bcs_message(const struct bcs_context *context)
{
	return context ? context->message : "there is no context";
}

bool bcs_refuse(struct bcs_context *context, enum bcs_status status, const char *message)
{
	struct bc_failure *refusal = &context->host.refusal;

	refusal->status = status && bc_status_name(status) ? status : BCS_FAILED;
	refusal->err = -bc_status_errno(refusal->status);
	snprintf(refusal->message, sizeof(refusal->message), "%s", message ?: "a callback refused");
	return false;
}

bool bcs_is_interactive(const struct bcs_context *context)
{
	struct bc_host *outer = bc_host_switch((struct bc_host *)&context->host);
	bool interactive = bc_ask_is_interactive();

	bc_host_switch(outer);
	return interactive;
}
