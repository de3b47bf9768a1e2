// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mapping/flush.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/holder.h"
#include "lib/device/mounts.h"
#include "lib/device/processes.h"
#include "lib/device/stack.h"
#include "lib/device/sysfs.h"
#include "lib/mapping/mounted.h"

/* Flushing the device does not reach btrfs or a FUSE driver on it. */
static bool is_mounted_indirectly(const struct bc_mounted *mount, void *devno)
{
	return !major(mount->devno) && bc_mounts_is_of(mount, *(dev_t *)devno);
}

/* BLKFLSBUF reaches a file system that is hidden or in another namespace, but tells of no error. */
static int flush_through_device(dev_t devno, const char *name, bool with_file_system)
{
	int err = 0, fd = bc_sysfs_open(devno, O_RDONLY);

	if (fd < 0 || fsync(fd) || (with_file_system && ioctl(fd, BLKFLSBUF, 0)) || fsync(fd))
		err = bc_fail_errno("cannot flush %s", name);
	if (fd >= 0)
		close(fd);
	return err;
}

static int flush_device(dev_t devno)
{
	char name[PATH_MAX], directory[PATH_MAX];
	bool reachable = bc_holder_mount(devno, directory, sizeof(directory)) &&
			 bc_holder_is_at(devno, directory);

	/* It has just gone, and what it had cached with it. */
	if (!bc_sysfs_path(devno, name, sizeof(name)))
		return 0;
	if (bc_stack_below(devno, bc_mapping_is_asleep))
		return bc_fail(-EBUSY, "cannot flush %s while it is locked or suspended", name);
	if (!reachable && bc_mounts_find(is_mounted_indirectly, &devno))
		return bc_mount_fail_hidden(directory);
	if (!reachable && bc_process_with_indirect_mount(devno, directory, sizeof(directory)))
		return bc_fail(-EBUSY, "cannot flush %s from here: it is %s", name, directory);
	return (reachable ? bc_mount_sync_directory(directory) : 0) ?:
		       flush_through_device(devno, name, !reachable);
}

/* One that fails is no reason to leave those below it unwritten. */
static bool flush_and_go_on(dev_t devno, void *failure)
{
	int *first = failure;
	struct bc_failure earlier = bc_failure_save(*first);
	int err = flush_device(devno);

	*first = bc_failure_restore(&earlier) ?: err;
	return false;
}

int bc_mapping_flush(const struct bc_mapping *mapping)
{
	char directory[PATH_MAX];
	int err = 0;

	if (mapping->read_only || mapping->suspended)
		return 0;
	if (mapping->state != BC_MAPPING_ACTIVE)
		return bc_fail(-EBUSY, "cannot flush %s while it is locked; resume it first",
			       mapping->name);
	if (mapping->devno)
		bc_stack_each_above(mapping->devno, flush_and_go_on, &err);
	else if (bc_mount_find(mapping, directory))
		err = bc_mount_sync(mapping, directory);
	else if (bc_process_named_has(BC_MOUNT_DRIVERS, mapping->path))
		err = bc_fail(-EBUSY,
			      "cannot flush %s: a FUSE driver serves it where no path here leads; "
			      "close the files in it first",
			      mapping->name);
	if (!err && !(bc_mounts_are_listed() && (!mapping->devno || bc_sysfs_is_mounted())))
		return bc_fail(-EIO, "cannot find all that is mounted on %s; mount /proc and /sys",
			       mapping->name);
	return err;
}
