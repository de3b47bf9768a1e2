// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/accelerate.h"

#include <string.h>

#include "cli/boot/verbs.h"
#include "cli/output.h"
#include "cli/report.h"
#include "base/error.h"
#include "lib/boot/crypt_name.h"
#include "lib/boot/forecast.h"
#include "lib/device/sysfs.h"

static const char *server(bool ours)
{
	return ours ? "dm-bcrypt" : "dm-crypt";
}

static void report_mapping(const char *name, const char *engine, void *rows)
{
	json_object *row = cli_report_object(rows, NULL);

	cli_report_text(row, "name", name);
	cli_report_text(row, "served_by", server(engine));
	cli_report_text(row, "engine", engine);
}

static void report_kernel(json_object *row, const struct bc_acceleration *state,
			  const struct bc_kernel *kernel)
{
	const char *obstacle = bc_forecast_obstacle(state, kernel);

	cli_report_text(row, "release", kernel->release);
	cli_report_text(row, "initramfs", *kernel->image ? kernel->image : NULL);
	cli_report_text(row, "served_by", server(!obstacle));
	if (!obstacle && !*state->lines.rule)
		obstacle = "its initramfs is out of date; run `bcryptsetup accelerate off`";
	cli_report_text(row, "reason", obstacle ? bc_words_of(obstacle) : NULL);
}

static int print_status(const struct bc_acceleration *state)
{
	const struct bc_kernels *kernels = &state->kernels;
	json_object *report = json_object_new_object(), *rows;
	const char *after_reboot = NULL;
	bool sees_kernel = bc_sysfs_is_mounted();
	int err = 0;

	/* Boot loaders choose the newest kernel. */
	if (kernels->count)
		after_reboot =
			server(!bc_forecast_obstacle(state, &kernels->list[kernels->count - 1]));
	cli_report_bool(report, "switched_on", bc_crypt_rule_exists());
	cli_report_text(report, "new_mappings",
			sees_kernel ? server(bc_forecast_is_ours_now(state)) : NULL);
	cli_report_text(report, "after_reboot", after_reboot);
	if (sees_kernel)
		err = bc_crypt_mappings(report_mapping, cli_report_array(report, "mappings"));
	else
		cli_report_text(report, "mappings", NULL);
	if (err) {
		json_object_put(report);
		return err;
	}
	rows = cli_report_array(report, "kernels");
	for (size_t i = 0; i < kernels->count; i++)
		report_kernel(cli_report_object(rows, NULL), state, &kernels->list[i]);
	return cli_report_print(report);
}

static int status(void)
{
	struct bc_acceleration state;
	int err = bc_acceleration_begin(&state, false) ?: print_status(&state);

	bc_acceleration_end(&state);
	return err;
}

static void tell_rebuild(const char *image)
{
	cli_note("rebuilding %s", image);
}

static int switch_on(struct bc_acceleration *state)
{
	int err = bc_accelerate_on(state, opt_force.given, tell_rebuild);

	if (err)
		return err;
	bc_warn("this puts unaudited code under every LUKS and other dm-crypt volume; keep backups. "
		"`bcryptsetup accelerate off` goes back");
	if (!state->kernels.running)
		cli_note("switched on; it takes effect at the next boot");
	else if (bc_crypt_name_is_ours())
		cli_note("switched on; dm-bcrypt serves the volumes that are opened from now on");
	else if (bc_crypt_name_is_stock())
		cli_note("switched on; dm-crypt is in use, so it takes effect at the next boot");
	else
		cli_note("switched on; it takes effect once the module loads");
	return 0;
}

static void count_ours(const char *name, const char *engine, void *count)
{
	(void)name;
	*(size_t *)count += engine != NULL;
}

static int switch_off(struct bc_acceleration *state)
{
	size_t ours = 0;
	int err = bc_accelerate_off(state, tell_rebuild);

	if (!err && state->kernels.running)
		err = bc_crypt_mappings(count_ours, &ours);
	if (err)
		return err;
	if (bc_crypt_name_is_ours())
		cli_note("switched off; it takes effect at the next boot");
	else if (ours)
		cli_note(
			"switched off; volumes that are open stay on dm-bcrypt until they are closed "
			"or reloaded");
	else
		cli_note("switched off");
	return 0;
}

static int run_accelerate(const struct cli_call *call)
{
	const char *action = call->operands[0];
	bool on = !strcmp(action, "on"), off = !strcmp(action, "off");
	struct bc_acceleration state;
	int err;

	if (!on && !off && strcmp(action, "status") != 0)
		return bc_fail(-EINVAL, "accelerate takes on, off or status, not \"%s\"", action);
	if (!on)
		cli_options_warn(CLI_OPTIONS(&opt_force), off ? "with `off`" : "with `status`");
	if (!on && !off)
		return status();
	err = bc_acceleration_begin(&state, true) ?: on ? switch_on(&state) : switch_off(&state);
	bc_acceleration_end(&state);
	return err ?: opt_json.given ? status() : 0;
}

const struct cli_verb verb_accelerate = {
	.name = "accelerate",
	.operands = "on|off|status",
	.summary = "serve dm-crypt's volumes with dm-bcrypt",
	.details =
		"With `on`, cryptsetup, systemd and all other users of dm-crypt run on the dm-bcrypt "
		"module, which has not been audited. No volume, key or crypttab changes. It writes "
		"a rule for modprobe and rebuilds each kernel's initramfs, and takes effect at once "
		"if dm-crypt is unused, or else at the next boot. Where the module does not load, "
		"dm-crypt does. --force switches on although the module cannot be loaded now, as in "
		"a chroot. `status` shows which module serves each mapping, and which will after a "
		"reboot.",
	.example = "bcryptsetup accelerate on\nbcryptsetup accelerate status --json",
	.options = CLI_OPTIONS(&opt_json, &opt_force),
	.run = run_accelerate,
};
