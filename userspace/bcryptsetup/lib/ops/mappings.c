// SPDX-License-Identifier: GPL-2.0-or-later
/* Finding open volumes, describing them and closing them. */
#include <stdlib.h>

#include "lib/device/mapper_names.h"
#include "lib/device/sysfs.h"
#include "lib/mapping/mounted.h"
#include "lib/mapping/sleep_mark.h"
#include "lib/mount/mount.h"
#include "lib/ops/open.h"
#include "lib/ops/watch.h"

int bc_mapping_handle(struct bcs_context *context, const struct bc_mapping *mapping,
		      struct bcs_mapping **handle)
{
	if (!handle)
		return 0;
	*handle = malloc(sizeof(**handle));
	if (!*handle)
		return bc_fail_memory();
	**handle = (struct bcs_mapping){ context, *mapping };
	return 0;
}

static int find(struct bcs_context *context, int (*look)(const char *, struct bc_mapping *),
		const char *name, struct bcs_mapping **handle)
{
	struct bc_mapping mapping;
	struct bc_failure failure =
		bc_failure_save(bc_params_require(name, "name") ?: look(name, &mapping));

	/* Whoever looks for a name whose `open` was killed wants the remains gone. */
	if (failure.err == -ENODEV)
		bc_mapping_tidy();
	return bc_failure_restore(&failure) ?: bc_mapping_handle(context, &mapping, handle);
}

enum bcs_status bcs_mapping_find(struct bcs_context *context, const char *name,
				 struct bcs_mapping **mapping)
{
	BC_GIVE(mapping, NULL);
	return BC_CALL(context, 0, 0, find(context, bc_mapping_find, name, mapping));
}

enum bcs_status bcs_mapping_find_mounted(struct bcs_context *context, const char *name,
					 struct bcs_mapping **mapping)
{
	BC_GIVE(mapping, NULL);
	return BC_CALL(context, 0, 0, find(context, bc_mount_find_mapping, name, mapping));
}

void bcs_mapping_free(struct bcs_mapping *mapping)
{
	free(mapping);
}

const char *bcs_mapping_name(const struct bcs_mapping *mapping)
{
	return mapping->state.name;
}

const char *bcs_mapping_path(const struct bcs_mapping *mapping)
{
	return mapping->state.path;
}

static const char *const state_names[] = {
	[BC_MAPPING_ACTIVE] = "active",
	[BC_MAPPING_LOCKED] = "locked",
	[BC_MAPPING_DISCONNECTED] = "disconnected",
};

static void report_summary(json_object *report, const struct bc_mapping *mapping)
{
	struct bc_mapping located = *mapping;

	if (mapping->backend->locate)
		mapping->backend->locate(&located);
	bc_report_text(report, "name", mapping->name);
	bc_report_text(report, "state", state_names[mapping->state]);
	bc_report_text(report, "backend", mapping->backend->name);
	bc_report_text(report, "cipher", mapping->layout.cipher);
	bc_report_number(report, "size_bytes", mapping->layout.size);
	bc_report_text(report, "device", located.device);
}

static void report_timeouts(json_object *report, const struct bc_mapping *mapping)
{
	const struct bc_timeouts *timeouts = &mapping->timeouts;

	if (timeouts->key) {
		bc_report_number(report, "key_timeout_seconds", timeouts->key);
		bc_report_number(report, "key_left_seconds", mapping->key_left);
	}
	if (timeouts->idle) {
		bc_report_number(report, "idle_timeout_seconds", timeouts->idle);
		bc_report_number(report, "idle_left_seconds", mapping->idle_left);
	}
	if (bc_timeouts_set(timeouts))
		bc_report_text(report, "on_timeout", timeouts->fail ? "fail" : "sleep");
	if (timeouts->max_sleep)
		bc_report_number(report, "max_sleep_seconds", timeouts->max_sleep);
}

static void report_all(json_object *report, const struct bc_mapping *mapping)
{
	const struct bc_layout *layout = &mapping->layout;
	char loop[PATH_MAX];

	report_summary(report, mapping);
	bc_report_text(report, "loop",
		       mapping->loop && bc_sysfs_path(mapping->loop, loop, sizeof(loop)) ? loop :
											   NULL);
	bc_report_bool(report, "direct_io", mapping->direct_io);
	bc_report_text(report, "path", mapping->path);
	bc_report_text_if_any(report, "type", mapping->type);
	bc_report_text_if_any(report, "uuid", layout->uuid);
	bc_report_text(report, "module", mapping->module);
	bc_report_text(report, "engine", mapping->engine);
	bc_report_number(report, "key_bits", layout->key.size * 8);
	bc_report_number(report, "sector_size", layout->sector_size);
	bc_report_number(report, "data_offset_bytes", layout->offset);
	bc_report_text_if_any(report, "integrity", layout->integrity.algorithm);
	bc_report_bool(report, "read_only", mapping->read_only);
	bc_report_bool(report, "allow_discards", layout->allow_discards);
	bc_report_bool(report, "lock_on_sleep", bc_sleep_mark_read(mapping, NULL));
	if (mapping->has_counters) {
		bc_report_number(report, "sectors_encrypted", mapping->encrypted);
		bc_report_number(report, "sectors_decrypted", mapping->decrypted);
		bc_report_number(report, "errors", mapping->errors);
	}
	report_timeouts(report, mapping);
	if (layout->conversion.operation)
		bc_describe_conversion(report, layout->conversion.operation,
				       layout->conversion.done, layout->size);
}

static int describe(const struct bc_mapping *mapping, char **json)
{
	json_object *report = json_object_new_object();

	report_all(report, mapping);
	return bc_report_give(report, json, 0);
}

enum bcs_status bcs_mapping_describe(struct bcs_mapping *mapping, char **json)
{
	BC_GIVE(json, NULL);
	return BC_MAPPING_CALL(mapping, 0, 0, describe(now, json));
}

static int add_row(const struct bc_mapping *mapping, void *rows)
{
	report_all(bc_report_object(rows, NULL), mapping);
	return 0;
}

static int list(char **json)
{
	json_object *rows = json_object_new_array();

	return bc_report_give(rows, json, bc_mapping_each(add_row, rows));
}

enum bcs_status bcs_list(struct bcs_context *context, char **json)
{
	BC_GIVE(json, NULL);
	return BC_CALL(context, 0, 0, list(json));
}

static int close_mapping(const struct bc_mapping *mapping, unsigned int flags)
{
	const char *why;
	int err;

	if ((flags & BCS_DEFERRED) && (flags & BCS_FORCE))
		return bc_fail(-EINVAL,
			       "{BCS_DEFERRED} waits and {BCS_FORCE} does not; give one of them");
	bc_mapping_tidy();
	err = bc_swap_stop(mapping);
	if (err)
		return err;
	why = mapping->errors ? bc_mount_fullness(mapping) : "";
	err = bc_mapping_close(mapping, flags & BCS_FORCE    ? BC_CLOSE_FORCED :
					flags & BCS_DEFERRED ? BC_CLOSE_DEFERRED :
							       BC_CLOSE_IF_UNUSED);
	if (err)
		return err;
	/* Its own layers, if whoever opened it was killed before it had marked them. */
	if (mapping->layout.delegate.what[0])
		bc_mapping_tidy();
	/* A program that wrote through the cache and never flushed has not heard of it. */
	if (mapping->errors && !mapping->read_only)
		bc_warn("I/O to %s failed while it was open%s; some writes may be lost",
			mapping->device, why);
	/* Without udev, nothing else would remove the node when the device goes. */
	return (flags & BCS_DEFERRED) && bc_mapper_is_node(mapping->name) ?
		       bc_watch_start(mapping, NULL) :
		       0;
}

enum bcs_status bcs_close(struct bcs_mapping *mapping, unsigned int flags)
{
	return BC_MAPPING_CALL(mapping, flags, BCS_FORCE | BCS_DEFERRED, close_mapping(now, flags));
}

enum bcs_status bcs_unmount(struct bcs_mapping *mapping, unsigned int flags)
{
	return BC_MAPPING_CALL(mapping, flags, BCS_FORCE,
			       flags ? bc_mapping_close(now, BC_CLOSE_FORCED) : bc_unmount(now));
}
