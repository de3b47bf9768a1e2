// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/claim.h"
#include "lib/device/holder.h"
#include "lib/device/loop.h"
#include "lib/device/mapper_names.h"
#include "lib/device/sysfs.h"
#include "lib/backends/dm/backend.h"
#include "lib/backends/dm/hold.h"
#include "lib/backends/dm/integrity_layers.h"

/* udev probes a device each time that a writer closes it, and holds it open meanwhile. */
#define REMOVE_ATTEMPTS 40
#define REMOVE_PAUSE_US 50000

static int remove_when_idle(const struct bc_mapping *mapping)
{
	int err = bc_dm_remove(mapping->name, BC_DM_NOW);

	for (int i = 1;
	     err == -EBUSY && i < REMOVE_ATTEMPTS && !bc_holder_in_kernel(mapping->devno); i++) {
		usleep(REMOVE_PAUSE_US);
		err = bc_dm_remove(mapping->name, BC_DM_NOW);
	}
	return err;
}

/* Leave its users a device that fails all I/O, and free the key, the disk and the name. */
static int cut_off(const struct bc_mapping *mapping)
{
	const struct bc_dm_table table = { "error", mapping->layout.size / BC_SECTOR, "",
					   mapping->read_only, NULL };
	char name[BC_NAME_MAX];
	bool active = mapping->state == BC_MAPPING_ACTIVE;
	int err = bc_hold_fail_io(mapping, &table) ?:
			  bc_dm_reload(mapping->name, &table, active, !active);

	if (!err)
		err = bc_holder_unmount_lazily(mapping->devno);
	if (!err)
		err = remove_when_idle(mapping);
	if (err != -EBUSY)
		return err;
	bc_text_format(name, sizeof(name), "bcrypt-closed-%u", minor(mapping->devno));
	return bc_dm_rename(mapping->name, name) ?: bc_dm_remove(name, BC_DM_LATER);
}

static int remove_device(const struct bc_mapping *mapping, enum bc_close_mode mode)
{
	char holder[BC_MESSAGE_MAX];
	int err;

	/* Unmount first where that can still write; it would wait for ever on a locked volume. */
	if (mode == BC_CLOSE_FORCED && mapping->state == BC_MAPPING_ACTIVE && !mapping->suspended &&
	    !bc_hold_is_holding(mapping)) {
		err = bc_holder_unmount_lazily(mapping->devno);
		if (err)
			return err;
	}
	err = remove_when_idle(mapping);
	if (err != -EBUSY)
		return err;
	if (mode == BC_CLOSE_FORCED && !bc_holder_is_swap(mapping->devno))
		return cut_off(mapping);
	bc_holder_describe(mapping->devno, holder, sizeof(holder));
	if (bc_holder_is_swap(mapping->devno))
		return bc_fail(-EBUSY, "%s is %s; run swapoff first", mapping->name, holder);
	return bc_backend_fail_busy(mapping, holder);
}

/*
 * If a kernel thread was the loop device's last user, as under integrity, the file and its claim
 * outlive the loop device by a moment. A command that follows at once would find it busy.
 */
static void await_file(const struct bc_mapping *mapping)
{
	struct bc_device *file;

	if (!mapping->device_inode || !bc_dm_path_is_uncovered(mapping) ||
	    bc_mapping_reach_by_path(mapping, BC_DEVICE_READ, &file))
		return;
	bc_device_await_release(file);
	bc_device_close(file);
}

static int close_now(const struct bc_mapping *mapping, enum bc_close_mode mode)
{
	dev_t lower = mapping->loop ? mapping->loop : mapping->device_devno;
	/* Removing a mapping writes its cache out, but not the drive's or the backing file's. */
	int fd = bc_sysfs_open(lower, O_RDONLY);
	struct bc_area area = bc_layers_area_under(mapping->devno);
	int err = remove_device(mapping, mode);

	if (!err)
		bc_layers_await_removal(area);
	if (!err && mapping->layout.conversion.operation)
		bc_hold_await_removal(mapping);
	if (fd < 0)
		return err;
	if (!err && !mapping->read_only && mapping->state != BC_MAPPING_DISCONNECTED && fsync(fd))
		err = bc_fail_errno("%s is closed, but %s could not be flushed", mapping->name,
				    mapping->device);
	if (err || !mapping->loop) {
		close(fd);
		return err;
	}
	bc_loop_release(fd, mapping->loop);
	await_file(mapping);
	return 0;
}

int bc_dm_close(const struct bc_mapping *mapping, enum bc_close_mode mode)
{
	int err = close_now(mapping, mode);

	if (err != -EBUSY || mode != BC_CLOSE_DEFERRED)
		return err;
	err = bc_dm_remove(mapping->name, BC_DM_LATER_NAMED);
	if (!err && !bc_mapper_is_taken(mapping->name))
		bc_dm_restore_node(mapping->name);
	/* Its last user may have just gone. */
	bc_mapper_tidy(mapping->name);
	return err;
}
