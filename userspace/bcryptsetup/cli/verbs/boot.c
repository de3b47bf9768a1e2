// SPDX-License-Identifier: GPL-2.0-or-later
/* The verbs for the boot and for /etc/bcrypttab. */
#include <stdio.h>
#include <string.h>

#include "cli/agent.h"
#include "cli/library.h"

static int run_attach(struct cli_call *call)
{
	int err = cli_check(bcs_attach(cli_context, NULL, call->operands[0]));

	cli_agent_end();
	return err;
}

const struct cli_verb verb_attach = {
	.name = "attach",
	.operands = "NAME",
	.summary = "open a volume as its line in /etc/bcrypttab says",
	.details = "This is what the boot runs. A volume that is open already is no error. If the "
		   "key file is missing or wrong, a passphrase is asked for. A line for swap takes "
		   "only a device that `bcryptsetup swap` has prepared. See bcrypttab(5).",
	.example = "bcryptsetup attach data",
	.options = CLI_OPTIONS(&opt_ask),
	.run = run_attach,
};

static int run_detach(struct cli_call *call)
{
	return cli_check(bcs_detach(cli_context, call->operands[0]));
}

const struct cli_verb verb_detach = {
	.name = "detach",
	.operands = "NAME",
	.summary = "close a volume if it is open",
	.details = "This is what the shutdown runs. Unlike `close`, it succeeds if the volume is "
		   "not open, and needs no --force for one whose device was pulled out. It fails "
		   "if another tool has a volume open under that name.",
	.example = "bcryptsetup detach data",
	.run = run_detach,
};

static int run_check_tab(struct cli_call *call)
{
	enum bcs_status status = bcs_check_tab(cli_context, call->operands[0], &call->json);
	json_object *rows;

	if (opt_json.given || !call->json)
		return cli_check_and_print(call, status);
	rows = json_tokener_parse(call->json);
	if (!rows)
		return bc_fail_memory();
	for (size_t i = 0; i < json_object_array_length(rows); i++)
		puts(cli_report_field(json_object_array_get_idx(rows, i), "text"));
	json_object_put(rows);
	/* Each bad line has had its own message. */
	return status != BCS_OK;
}

const struct cli_verb verb_check_tab = {
	.name = "check-tab",
	.operands = "[FILE]",
	.summary = "show how /etc/bcrypttab is understood",
	.details = "Prints each good line in a standard form, and reports the others with their "
		   "numbers. The exit code is 1 if a line is bad, or cannot open as it says. No "
		   "device is looked at.",
	.example = "bcryptsetup check-tab\nbcryptsetup check-tab --json bcrypttab.new",
	.run = run_check_tab,
};

static int run_accelerate(struct cli_call *call)
{
	const char *action = call->operands[0];
	bool on = !strcmp(action, "on"), off = !strcmp(action, "off");
	int err = 0;

	if (!on && !off && strcmp(action, "status") != 0)
		return bc_fail(-EINVAL, "accelerate takes on, off or status, not \"%s\"", action);
	if (!on)
		cli_options_warn(CLI_OPTIONS(&opt_force), off ? "with `off`" : "with `status`");
	if (on || off)
		err = cli_check(bcs_accelerate(cli_context, on, on ? cli_flags() : 0));
	if (err || ((on || off) && !opt_json.given))
		return err;
	return cli_check_and_print(call, bcs_accelerate_status(cli_context, &call->json));
}

const struct cli_verb verb_accelerate = {
	.name = "accelerate",
	.operands = "on|off|status",
	.summary = "serve dm-crypt's volumes with dm-bcrypt",
	.details = "With `on`, cryptsetup, systemd and all other users of dm-crypt run on the "
		   "dm-bcrypt module, which has not been audited. No volume, key or crypttab "
		   "changes. It writes a rule for modprobe and rebuilds each kernel's initramfs, "
		   "and takes effect at once if dm-crypt is unused, or else at the next boot. "
		   "Where the module does not load, dm-crypt does. --force switches on although "
		   "the module cannot be loaded now, as in a chroot. `status` shows which module "
		   "serves each mapping, and which will after a reboot.",
	.example = "bcryptsetup accelerate on\nbcryptsetup accelerate status --json",
	.options = CLI_OPTIONS(&opt_force),
	.run = run_accelerate,
};
