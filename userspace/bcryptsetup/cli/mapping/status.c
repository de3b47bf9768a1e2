// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/mapping/status.h"

#include "cli/mapping/verbs.h"
#include "cli/report.h"
#include "lib/device/sysfs.h"

static const char *const state_names[] = {
	[BC_MAPPING_ACTIVE] = "active",
	[BC_MAPPING_LOCKED] = "locked",
	[BC_MAPPING_DISCONNECTED] = "disconnected",
};

static const char *or_null(const char *text)
{
	return text[0] ? text : NULL;
}

static void report_summary(json_object *report, const struct bc_mapping *mapping)
{
	struct bc_mapping located = *mapping;

	if (mapping->backend->locate)
		mapping->backend->locate(&located);
	cli_report_text(report, "name", mapping->name);
	cli_report_text(report, "state", state_names[mapping->state]);
	cli_report_text(report, "backend", mapping->backend->name);
	cli_report_text(report, "cipher", mapping->layout.cipher);
	cli_report_number(report, "size_bytes", mapping->layout.size);
	cli_report_text(report, "device", located.device);
}

static void report_timeouts(json_object *report, const struct bc_mapping *mapping)
{
	const struct bc_timeouts *timeouts = &mapping->timeouts;

	if (timeouts->key) {
		cli_report_number(report, "key_timeout_seconds", timeouts->key);
		cli_report_number(report, "key_left_seconds", mapping->key_left);
	}
	if (timeouts->idle) {
		cli_report_number(report, "idle_timeout_seconds", timeouts->idle);
		cli_report_number(report, "idle_left_seconds", mapping->idle_left);
	}
	if (timeouts->key || timeouts->idle)
		cli_report_text(report, "on_timeout", timeouts->fail ? "fail" : "sleep");
	if (timeouts->max_sleep)
		cli_report_number(report, "max_sleep_seconds", timeouts->max_sleep);
}

static void report_all(json_object *report, const struct bc_mapping *mapping)
{
	const struct bc_layout *layout = &mapping->layout;
	char loop[PATH_MAX];

	report_summary(report, mapping);
	cli_report_text(report, "loop",
			mapping->loop && bc_sysfs_path(mapping->loop, loop, sizeof(loop)) ? loop :
											    NULL);
	cli_report_bool(report, "direct_io", mapping->direct_io);
	cli_report_text(report, "path", mapping->path);
	cli_report_text(report, "type", or_null(mapping->type));
	cli_report_text(report, "uuid", or_null(layout->uuid));
	cli_report_text(report, "module", mapping->module);
	cli_report_text(report, "engine", mapping->engine);
	cli_report_number(report, "key_bits", layout->key.size * 8);
	cli_report_number(report, "sector_size", layout->sector_size);
	cli_report_number(report, "data_offset_bytes", layout->offset);
	cli_report_text(report, "integrity", or_null(layout->integrity.algorithm));
	cli_report_bool(report, "read_only", mapping->read_only);
	cli_report_bool(report, "allow_discards", layout->allow_discards);
	if (mapping->has_counters) {
		cli_report_number(report, "sectors_encrypted", mapping->encrypted);
		cli_report_number(report, "sectors_decrypted", mapping->decrypted);
		cli_report_number(report, "errors", mapping->errors);
	}
	report_timeouts(report, mapping);
}

int cli_status_print(const struct bc_mapping *mapping)
{
	json_object *report = json_object_new_object();

	report_all(report, mapping);
	return cli_report_print(report);
}

static int run_status(const struct cli_call *call)
{
	struct bc_mapping mapping;
	int err = bc_mapping_find(call->operands[0], &mapping);

	return err ? err : cli_status_print(&mapping);
}

static int add_row(const struct bc_mapping *mapping, void *rows)
{
	(opt_json.given ? report_all : report_summary)(cli_report_object(rows, NULL), mapping);
	return 0;
}

static int run_list(const struct cli_call *call)
{
	json_object *rows = json_object_new_array();
	int err = bc_mapping_each(add_row, rows);

	(void)call;
	if (!err)
		return cli_report_print(rows);
	json_object_put(rows);
	return err;
}

const struct cli_verb verb_status = {
	.name = "status",
	.operands = "NAME",
	.summary = "show an open volume",
	.details =
		"NAME may also be the volume's device, or UUID=. The state is active, locked (the "
		"key is wiped) or disconnected (the device is gone). The module is dm-bcrypt or "
		"dm-crypt, as either can serve the crypt back end. The counters are in 512-byte "
		"sectors; dm-crypt keeps none. Exits 4 if the volume is not open.",
	.example = "bcryptsetup status data",
	.options = CLI_OPTIONS(&opt_json),
	.run = run_status,
};

const struct cli_verb verb_list = {
	.name = "list",
	.summary = "list the open volumes",
	.details =
		"An ordinary user sees only those that they opened. The JSON is an array of what "
		"`status` reports.",
	.example = "bcryptsetup list --json",
	.options = CLI_OPTIONS(&opt_json),
	.run = run_list,
};
