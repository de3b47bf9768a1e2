// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/device/loop.h"

#include <fcntl.h>
#include <linux/loop.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/mapper_names.h"
#include "lib/device/mounts.h"
#include "lib/device/sysfs.h"

/* Another process may take the free device between our asking for it and configuring it. */
#define ATTACH_ATTEMPTS 64
#define RELEASE_POLLS 300
#define POLL_US 10000

/* Sets errno. */
static int attach_to_free_device(int control, struct loop_config *config)
{
	int number = ioctl(control, LOOP_CTL_GET_FREE), loop, saved;
	char path[32];

	if (number < 0)
		return -1;
	snprintf(path, sizeof(path), "/dev/loop%d", number);
	loop = open(path, O_RDWR | O_CLOEXEC);
	if (loop < 0 || !ioctl(loop, LOOP_CONFIGURE, config))
		return loop;
	saved = errno;
	close(loop);
	errno = saved;
	return -1;
}

/* overlayfs offers direct I/O whatever its layers can do, and only an open() asks those. */
static bool takes_direct_io(const struct bc_device *file)
{
	int direct = bc_device_reopen(file, O_RDONLY | O_DIRECT);

	if (direct >= 0)
		close(direct);
	return direct >= 0;
}

int bc_loop_attach(const struct bc_device *file, uint32_t block_size, bool read_only, dev_t *devno)
{
	const char *name = file->path;
	struct loop_config config = {
		.fd = file->fd,
		.block_size = block_size,
		.info.lo_flags = LO_FLAGS_AUTOCLEAR | (read_only ? LO_FLAGS_READ_ONLY : 0),
	};
	int control = open("/dev/loop-control", O_RDWR | O_CLOEXEC), loop = -1;
	struct stat st;

	if (control < 0)
		return bc_fail_errno("%s needs a loop device: /dev/loop-control", name);
	snprintf((char *)config.info.lo_file_name, LO_NAME_SIZE, "%s", name);
	for (int i = 0; i < ATTACH_ATTEMPTS; i++) {
		loop = attach_to_free_device(control, &config);
		if (loop >= 0 || (errno != EBUSY && errno != ENXIO))
			break;
		usleep(POLL_US);
	}
	if (loop < 0 || fstat(loop, &st)) {
		int err = bc_fail_errno("%s: cannot attach a loop device", name);

		if (loop >= 0)
			close(loop);
		close(control);
		return err;
	}
	close(control);
	/*
	 * Refused where the file system or its block size rules it out; the status tells. Asked
	 * for apart, because some kernels take the flag in LOOP_CONFIGURE without that check.
	 */
	if (takes_direct_io(file))
		ioctl(loop, LOOP_SET_DIRECT_IO, 1ul);
	bc_mapper_disown(st.st_rdev);
	*devno = st.st_rdev;
	return loop;
}

void bc_loop_release(int fd, dev_t devno)
{
	uint64_t autoclear, before = 0, now = 0;

	/* The sequence number tells this attachment from another process's next one. */
	bc_sysfs_number(devno, "diskseq", &before);
	close(fd);
	for (int i = 0; i < RELEASE_POLLS; i++) {
		bc_sysfs_number(devno, "diskseq", &now);
		if (now != before || !bc_sysfs_number(devno, "loop/autoclear", &autoclear) ||
		    !autoclear)
			return;
		usleep(POLL_US);
	}
}

static bool identify_served_file(const struct bc_mounted *mount, void *context)
{
	struct bc_loop_info *info = context;

	if (strcmp(mount->type, "fuse." BC_FUSE_SUBTYPE) != 0 ||
	    strcmp(mount->directory, info->file) != 0)
		return false;
	info->file_devno = mount->devno;
	info->file_inode = 1; /* the root of any FUSE file system */
	return true;
}

/* The device knows its file even after a rename or from another mount namespace. */
static void identify_file(dev_t devno, struct bc_loop_info *info)
{
	int loop = bc_sysfs_open(devno, O_RDONLY);
	struct loop_info64 status;
	struct stat st;

	if (loop >= 0 && !ioctl(loop, LOOP_GET_STATUS64, &status)) {
		info->file_devno = status.lo_rdevice ?: status.lo_device;
		info->file_inode = status.lo_rdevice ? 0 : status.lo_inode;
	} else if (!stat(info->file, &st)) {
		info->file_devno = S_ISBLK(st.st_mode) ? st.st_rdev : st.st_dev;
		info->file_inode = S_ISBLK(st.st_mode) ? 0 : st.st_ino;
	}
	if (loop >= 0)
		close(loop);
}

bool bc_loop_info(dev_t devno, struct bc_loop_info *info)
{
	uint64_t sectors, limit, direct_io, autoclear;

	*info = (struct bc_loop_info){ 0 };
	if (!bc_sysfs_text(devno, "loop/backing_file", info->file, sizeof(info->file)) ||
	    !bc_sysfs_number(devno, "loop/offset", &info->offset) ||
	    !bc_sysfs_number(devno, "loop/sizelimit", &limit) ||
	    !bc_sysfs_number(devno, "loop/dio", &direct_io) ||
	    !bc_sysfs_number(devno, "loop/autoclear", &autoclear) ||
	    !bc_sysfs_number(devno, "size", &sectors))
		return false;
	info->size = sectors * BC_SECTOR;
	info->direct_io = direct_io;
	info->autoclear = autoclear;
	info->whole = !info->offset && !limit;
	/* The device would ask that volume's server, which may be stuck. */
	if (!bc_mounts_find(identify_served_file, info))
		identify_file(devno, info);
	return true;
}

dev_t bc_loop_device_under(const struct bc_loop_info *info)
{
	return info->file_inode ? bc_mounts_device_of(info->file, info->file_devno) :
				  info->file_devno;
}

int bc_loop_follow_size(dev_t devno)
{
	int loop = bc_sysfs_open(devno, O_RDONLY), err = 0;

	if (loop < 0 || ioctl(loop, LOOP_SET_CAPACITY, 0))
		err = bc_fail_errno("cannot resize the loop device");
	if (loop >= 0)
		close(loop);
	return err;
}
