// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/library.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/host.h"
#include "base/status.h"
#include "cli/agent.h"
#include "cli/progress.h"
#include "cli/prompt.h"

struct bcs_context *cli_context;

int cli_check(enum bcs_status status)
{
	struct bc_failure failure = { -bcs_status_errno(status), status, "" };

	cli_progress_end();
	snprintf(failure.message, sizeof(failure.message), "%s", bcs_message(cli_context));
	return bc_failure_restore(&failure);
}

int cli_check_and_print(const struct cli_call *call, enum bcs_status status)
{
	int err = (call->json ? cli_report_print(json_tokener_parse(call->json)) : 0);

	if (err)
		return err;
	return cli_check(status);
}

bool cli_answer(int err)
{
	struct bc_failure failure = bc_failure_save(err);

	return !err || bcs_refuse(cli_context, bc_status_of(&failure), failure.message);
}

int cli_take_volume(struct cli_call *call, const char *device)
{
	const struct bcs_key_params key = cli_key_params();
	struct bcs_volume_params volume;
	int err = cli_check(bcs_key_new(cli_context, &key, &call->key));

	if (err || !device)
		return err;
	return cli_volume_params(&volume, device) ?:
		       cli_check(bcs_volume_new(cli_context, &volume, &call->volume));
}

int cli_take_new_key(struct cli_call *call)
{
	const struct bcs_key_params key = cli_new_key_params();

	return cli_check(bcs_key_new(cli_context, &key, &call->new_key));
}

int cli_take_mapping(struct cli_call *call)
{
	return cli_check(bcs_mapping_find(cli_context, call->operands[0], &call->mapping));
}

int cli_run(const struct cli_verb *verb, struct cli_call *call)
{
	struct bcs_context_params params = {
		.struct_size = sizeof(params),
		.log = cli_log,
		.ask = cli_terminal_open() ? cli_terminal_ask : NULL,
		.confirm = cli_terminal_confirm,
		.progress = cli_progress,
		.term = cli_term,
		.term_user = (void *)verb,
		.use_stdin = true,
		.program_path = getenv("PATH"),
		/* So the static build is one file, and an initramfs needs no other. */
		.helper = "/proc/self/exe",
	};
	int err;

#ifndef BC_PORTABLE
	if (opt_ask.given) {
		params.ask = cli_agent_ask;
		params.ask_user = call->operands[0];
		params.use_stdin = false;
	}
#endif
	bc_host()->params.program_path = params.program_path;
	if (bcs_context_new(&params, &cli_context))
		return bc_fail_memory();
	err = verb->run(call);
	free(call->json);
	bcs_mapping_free(call->mapping);
	for (struct bcs_key **key = call->more_keys; *key; key++)
		bcs_key_free(*key);
	bcs_key_free(call->new_key);
	bcs_key_free(call->key);
	bcs_volume_free(call->volume);
	bcs_context_free(cli_context);
	return err;
}
