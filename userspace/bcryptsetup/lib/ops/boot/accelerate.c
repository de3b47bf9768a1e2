// SPDX-License-Identifier: GPL-2.0-or-later
/* Switching dm-crypt's mappings to our module and back, and saying which serves them. */
#include "lib/boot/accelerate.h"
#include "lib/boot/crypt_name.h"
#include "lib/boot/next_boot.h"
#include "lib/device/sysfs.h"
#include "lib/ops/call.h"

static const char *server(bool ours)
{
	return ours ? "dm-bcrypt" : "dm-crypt";
}

static void report_mapping(const char *name, const char *engine, void *rows)
{
	json_object *row = bc_report_object(rows, NULL);

	bc_report_text(row, "name", name);
	bc_report_text(row, "served_by", server(engine));
	bc_report_text(row, "engine", engine);
}

static void report_kernel(json_object *row, const struct bc_acceleration *state,
			  const struct bc_kernel *kernel)
{
	const char *obstacle = bc_forecast_obstacle(state, kernel);

	bc_report_text(row, "release", kernel->release);
	bc_report_text(row, "initramfs", *kernel->image ? kernel->image : NULL);
	bc_report_text(row, "served_by", server(!obstacle));
	if (!obstacle && !*state->lines.rule)
		obstacle = "its initramfs is out of date; run {bcs_accelerate(false)}";
	bc_report_text(row, "reason", obstacle ? bc_words_of(obstacle) : NULL);
}

static int report_status(const struct bc_acceleration *state, char **json)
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
	bc_report_bool(report, "switched_on", bc_crypt_rule_exists());
	bc_report_text(report, "new_mappings",
		       sees_kernel ? server(bc_forecast_is_ours_now(state)) : NULL);
	bc_report_text(report, "after_reboot", after_reboot);
	if (sees_kernel)
		err = bc_crypt_mappings(report_mapping, bc_report_array(report, "mappings"));
	else
		bc_report_text(report, "mappings", NULL);
	rows = bc_report_array(report, "kernels");
	for (size_t i = 0; i < kernels->count; i++)
		report_kernel(bc_report_object(rows, NULL), state, &kernels->list[i]);
	return bc_report_give(report, json, err);
}

static int status(char **json)
{
	struct bc_acceleration state;
	int err = bc_acceleration_begin(&state, false) ?: report_status(&state, json);

	bc_acceleration_end(&state);
	return err;
}

static void tell_rebuild(const char *image)
{
	bc_note("rebuilding %s", image);
}

static int switch_on(struct bc_acceleration *state, bool force)
{
	int err = bc_accelerate_on(state, force, tell_rebuild);

	if (err)
		return err;
	bc_warn("this puts unaudited code under every LUKS and other dm-crypt volume; keep "
		"backups. {bcs_accelerate(false)} goes back");
	if (!state->kernels.running)
		bc_note("switched on; it takes effect at the next boot");
	else if (bc_crypt_name_is_ours())
		bc_note("switched on; dm-bcrypt serves the volumes that are opened from now on");
	else if (bc_crypt_name_is_stock())
		bc_note("switched on; dm-crypt is in use, so it takes effect at the next boot");
	else
		bc_note("switched on; it takes effect once the module loads");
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
		bc_note("switched off; it takes effect at the next boot");
	else if (ours)
		bc_note("switched off; volumes that are open stay on dm-bcrypt until they are "
			"closed or reloaded");
	else
		bc_note("switched off");
	return 0;
}

static int accelerate(bool on, bool force)
{
	struct bc_acceleration state;
	int err = bc_acceleration_begin(&state, true);

	if (!err)
		err = on ? switch_on(&state, force) : switch_off(&state);
	bc_acceleration_end(&state);
	return err;
}

enum bcs_status bcs_accelerate(struct bcs_context *context, bool on, unsigned int flags)
{
	return BC_CALL(context, flags, BCS_FORCE, accelerate(on, flags));
}

enum bcs_status bcs_accelerate_status(struct bcs_context *context, char **json)
{
	BC_GIVE(json, NULL);
	return BC_CALL(context, 0, 0, status(json));
}
