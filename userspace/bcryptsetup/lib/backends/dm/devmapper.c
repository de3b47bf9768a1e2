// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/dm/devmapper.h"

#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <libdevmapper.h>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "lib/backends/dm/serial.h"
#include "lib/device/mapper_names.h"
#include "lib/device/sysfs.h"

#define UDEV_POLL_US 2000
#define UDEV_PATIENCE_US 10000000

#define UDEV_IGNORE                                                               \
	(DM_UDEV_DISABLE_SUBSYSTEM_RULES_FLAG | DM_UDEV_DISABLE_DISK_RULES_FLAG | \
	 DM_UDEV_DISABLE_OTHER_RULES_FLAG)

static void free_task(struct dm_task *task)
{
	if (task)
		dm_task_destroy(task);
	bc_serial_end();
}

/* Begins a serial section, which free_task() ends even if the result is NULL. */
static struct dm_task *new_task(int type, const char *name)
{
	struct dm_task *task;

	bc_serial_begin();
	task = dm_task_create(type);
	/* "Secure" makes the library and the kernel wipe their copies of the request. */
	if (task && (!name || dm_task_set_name(task, name)) && dm_task_secure_data(task))
		return task;
	if (task)
		dm_task_destroy(task);
	return NULL;
}

/*
 * False if it does not answer. dm_udev_wait() would sleep for ever if udev is stuck, lacks its
 * rules, or runs outside our container.
 */
static bool wait_for_udev(uint32_t cookie)
{
	int ready = 0;

	/* Without udev there is no cookie, and this only makes or removes the node. */
	if (!cookie) {
		dm_udev_wait(cookie);
		return true;
	}
	for (int waited = 0; waited < UDEV_PATIENCE_US; waited += UDEV_POLL_US) {
		if (!dm_udev_wait_immediate(cookie, &ready) || ready)
			return true;
		usleep(UDEV_POLL_US);
	}
	/* Answer in its place. The library then frees the cookie and makes the node itself. */
	dm_udev_complete(cookie);
	dm_udev_wait_immediate(cookie, &ready);
	/* This also keeps libcryptsetup, which has no such limit, from waiting. */
	bc_serial_give_up_on_udev();
	return false;
}

static int run(struct dm_task *task, const char *doing, const char *name)
{
	if (!task)
		return bc_fail(-EIO, "cannot %s %s: device-mapper does not answer%s", doing, name,
			       access("/proc/devices", R_OK) ? " without /proc; mount that" : "");
	if (dm_task_run(task))
		return 0;
	errno = dm_task_get_errno(task) ?: EIO;
	return bc_fail_errno("device-mapper cannot %s %s", doing, name);
}

static int conclude(struct dm_task *task, int err, const char *doing, const char *name)
{
	free_task(task);
	bc_debug("device-mapper: %s %s: %s", doing, name, err ? strerror(-err) : "done");
	return err;
}

/* Run and free a task, which is NULL or not @ready if it could not be set up. */
static int finish(struct dm_task *task, bool ready, const char *doing, const char *name)
{
	return conclude(task, run(ready ? task : NULL, doing, name), doing, name);
}

/* The same for a task that udev hears of. */
static int finish_with_udev(struct dm_task *task, bool ready, uint16_t flags, const char *doing,
			    const char *name)
{
	uint32_t cookie = 0;
	int err = run(ready && dm_task_set_cookie(task, &cookie, flags) ? task : NULL, doing, name);
	bool answered = wait_for_udev(cookie);

	conclude(task, err, doing, name);
	if (!answered)
		bc_warn("udev did not answer within %d seconds; going on without it",
			UDEV_PATIENCE_US / 1000000);
	return err;
}

bool bc_dm_running(void)
{
	return geteuid() == 0 && !access(bc_sysfs_is_mounted() ? "/sys/class/misc/device-mapper" :
								 BC_MAPPER "/control",
					 F_OK);
}

int bc_dm_require_target(const char *target)
{
	struct dm_task *task;

	if (geteuid() != 0)
		return bc_fail(-EOPNOTSUPP, "device-mapper needs root");
	task = new_task(DM_DEVICE_VERSION, NULL);
	if (finish(task, task, "reach", "the kernel"))
		return bc_fail(-EOPNOTSUPP, "this kernel offers no device-mapper");
	task = new_task(DM_DEVICE_GET_TARGET_VERSION, target);
	return finish(task, task, "load the target", target) ? -ENOENT : 0;
}

bool bc_dm_target_is_since(const char *target, uint32_t major, uint32_t minor)
{
	struct dm_task *task = new_task(DM_DEVICE_GET_TARGET_VERSION, target);
	const struct dm_versions *found =
		task && dm_task_run(task) ? dm_task_get_versions(task) : NULL;
	bool since = found && (found->version[0] > major ||
			       (found->version[0] == major && found->version[1] >= minor));

	free_task(task);
	return since;
}

int bc_dm_load(const char *name, const struct bc_dm_table *table)
{
	struct dm_task *task = new_task(DM_DEVICE_RELOAD, name);
	bool ready = task && (!table->read_only || dm_task_set_ro(task));

	for (uint64_t start = 0; ready && table; start += table->sectors, table = table->next)
		ready = dm_task_add_target(task, start, table->sectors, table->target, table->line);
	return finish(task, ready, "load a table for", name);
}

static int resume(const char *name, bool flush, bool hidden)
{
	struct dm_task *task = new_task(DM_DEVICE_RESUME, name);

	return finish_with_udev(
		task, task && (flush || (dm_task_no_flush(task) && dm_task_skip_lockfs(task))),
		hidden ? UDEV_IGNORE : 0, "resume", name);
}

/* Take back a part of a change, keeping the message of any failure. */
static void undo(int type, const char *name)
{
	struct dm_task *task = new_task(type, name);

	if (task)
		dm_task_run(task);
	dm_task_update_nodes();
	free_task(task);
}

static int load_copy(const char *name, const char *original)
{
	struct dm_task *from = new_task(DM_DEVICE_TABLE, original),
		       *task = new_task(DM_DEVICE_RELOAD, name);
	struct dm_info info;
	void *next = NULL;
	bool ready = from && task && dm_task_run(from) && dm_task_get_info(from, &info) &&
		     info.exists && (!info.read_only || dm_task_set_ro(task));

	for (int i = 0; ready && i < info.target_count; i++) {
		char *target = NULL, *line = NULL;
		uint64_t start = 0, length = 0;

		next = dm_get_next_target(from, next, &start, &length, &target, &line);
		ready = target && line && dm_task_add_target(task, start, length, target, line);
	}
	free_task(from);
	return finish(task, ready, "load a table for", name);
}

/* The library can do these three steps in one call, but then loses the kernel's errno. */
static int create(const char *name, const char *uuid, const struct bc_dm_table *table,
		  const char *original, bool hidden)
{
	struct dm_task *task = new_task(DM_DEVICE_CREATE, name);
	sigset_t mask = bc_signals_hold();
	int err = run(task && dm_task_set_uuid(task, uuid) ? task : NULL, "create", name);
	struct dm_info info;
	bool numbered = !err && dm_task_get_info(task, &info);

	conclude(task, err, "create", name);
	if (numbered)
		bc_mapper_disown(makedev(info.major, info.minor));
	if (!err) {
		err = (table ? bc_dm_load(name, table) : load_copy(name, original)) ?:
			      resume(name, true, hidden);
		if (err)
			undo(DM_DEVICE_REMOVE, name);
	}
	bc_signals_release(&mask);
	return err;
}

int bc_dm_create(const char *name, const char *uuid, const struct bc_dm_table *table, bool hidden)
{
	return create(name, uuid, table, NULL, hidden);
}

int bc_dm_create_copy(const char *name, const char *uuid, const char *original)
{
	return create(name, uuid, NULL, original, false);
}

int bc_dm_resume(const char *name)
{
	return resume(name, true, false);
}

int bc_dm_reload(const char *name, const struct bc_dm_table *table, bool flush, bool hidden)
{
	int err = bc_dm_load(name, table);

	if (err)
		return err;
	err = resume(name, flush, hidden);
	/* The waiting table holds a key, and the next resume would put it in force. */
	if (err)
		undo(DM_DEVICE_CLEAR, name);
	return err;
}

int bc_dm_hold_io(const char *name)
{
	struct dm_task *task = new_task(DM_DEVICE_SUSPEND, name);

	return finish(task, task && dm_task_skip_lockfs(task), "hold the I/O of", name);
}

int bc_dm_release_io(const char *name)
{
	return resume(name, false, true);
}

int bc_dm_remove(const char *name, enum bc_dm_removal when)
{
	struct dm_task *task = new_task(DM_DEVICE_REMOVE, name);

	return finish_with_udev(task, task && (when == BC_DM_NOW || dm_task_deferred_remove(task)),
				when == BC_DM_LATER_NAMED ? DM_UDEV_DISABLE_LIBRARY_FALLBACK : 0,
				"remove", name);
}

void bc_dm_restore_node(const char *name)
{
	undo(DM_DEVICE_MKNODES, name);
}

int bc_dm_rename(const char *name, const char *new_name)
{
	struct dm_task *task = new_task(DM_DEVICE_RENAME, name);

	return finish_with_udev(task, task && dm_task_set_newname(task, new_name), UDEV_IGNORE,
				"rename", name);
}

int bc_dm_clear(const char *name)
{
	struct dm_task *task = new_task(DM_DEVICE_CLEAR, name);

	return finish(task, task, "clear the waiting table of", name);
}

int bc_dm_suspend(const char *name)
{
	struct dm_task *task;
	int err = bc_dm_clear(name);

	if (err)
		return err;
	task = new_task(DM_DEVICE_SUSPEND, name);
	return finish(task, task, "suspend", name);
}

int bc_dm_message(const char *name, const char *message)
{
	struct dm_task *task = new_task(DM_DEVICE_TARGET_MSG, name);

	return finish(task, task && dm_task_set_message(task, message), "change the key of", name);
}

int bc_dm_wait(const char *name, uint32_t event)
{
	struct dm_task *task = new_task(DM_DEVICE_WAITEVENT, name);

	return finish(task, task && dm_task_set_event_nr(task, event), "watch", name);
}

static int describe(struct dm_task *task, struct bc_dm_device *device)
{
	struct dm_info info;
	void *next = NULL;

	if (!dm_task_get_info(task, &info) || !info.exists)
		return -ENODEV;
	*device = (struct bc_dm_device){
		.devno = makedev(info.major, info.minor),
		.read_only = info.read_only,
		.suspended = info.suspended,
		.open_count = info.open_count,
		.event = info.event_nr,
		.several = info.target_count > 1,
	};
	bc_text_copy(device->uuid, sizeof(device->uuid), dm_task_get_uuid(task) ?: "");
	do {
		char *target = NULL, *line = NULL;
		uint64_t start = 0, length = 0;

		next = dm_get_next_target(task, next, &start, &length, &target, &line);
		device->sectors += length;
		if (target && line && device->part_count < ARRAY_SIZE(device->parts)) {
			struct bc_dm_part *part = &device->parts[device->part_count++];

			part->start = start;
			part->sectors = length;
			bc_text_copy(part->target, sizeof(part->target), target);
			bc_text_copy(part->line, sizeof(part->line), line);
		}
		if (target && line && !device->target[0] &&
		    (!device->several || bc_text_is_choice("crypt|bcrypt", target)) &&
		    bc_text_copy(device->line, sizeof(device->line), line))
			bc_text_copy(device->target, sizeof(device->target), target);
	} while (next);
	return 0;
}

static int query(int type, const char *name, struct bc_dm_device *device)
{
	struct dm_task *task = new_task(type, name);
	int err = run(task && dm_task_no_flush(task) ? task : NULL, "examine", name);

	if (!err)
		err = describe(task, device);
	free_task(task);
	return err == -ENXIO || err == -ENODEV ? bc_fail(-ENODEV, "%s is not open", name) : err;
}

int bc_dm_get_table(const char *name, struct bc_dm_device *device)
{
	return query(DM_DEVICE_TABLE, name, device);
}

int bc_dm_get_status(const char *name, struct bc_dm_device *device)
{
	return query(DM_DEVICE_STATUS, name, device);
}

int bc_dm_names(int (*visit)(const char *name, void *context), void *context)
{
	const struct dm_names *entry;
	struct dm_task *task;
	int result;

	if (!bc_dm_running())
		return 0;
	task = new_task(DM_DEVICE_LIST, NULL);
	result = run(task, "list", "its devices");
	entry = result ? NULL : dm_task_get_names(task);
	bc_serial_end(); /* @visit may call the host */
	while (!result && entry && entry->dev) {
		result = visit(entry->name, context);
		entry = entry->next ? (const void *)((const char *)entry + entry->next) : NULL;
	}
	bc_serial_begin();
	free_task(task);
	return result;
}
