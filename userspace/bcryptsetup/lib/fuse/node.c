// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/fuse/node.h"

#include <fcntl.h>
#include <linux/loop.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/device/loop.h"
#include "lib/device/sysfs.h"

#define MAPPER "/dev/mapper"

/* 0 before Linux 5.15. */
static uint64_t sequence_of(dev_t loop)
{
	uint64_t sequence;

	return bc_sysfs_number(loop, "diskseq", &sequence) ? sequence : 0;
}

bool bc_fuse_node_exists(const struct bc_fuse_record *record)
{
	char file[PATH_MAX], ours[PATH_MAX];

	if (!record->loop || !bc_sysfs_text(record->loop, "loop/backing_file", file, sizeof(file)))
		return false;
	bc_fuse_file_path(record, ours);
	return record->loop_sequence ? record->loop_sequence == sequence_of(record->loop) :
				       !strcmp(file, ours);
}

void bc_fuse_node_path(const struct bc_fuse_record *record, char path[PATH_MAX])
{
	bc_text_format(path, PATH_MAX, MAPPER "/%s", record->name);
}

/* Read-only, since udev probes a device when a writer closes it. Once open, it cannot change. */
static int open_node(const struct bc_fuse_record *record)
{
	int fd = bc_fuse_node_exists(record) ? bc_sysfs_open(record->loop, O_RDONLY) : -1;

	if (fd < 0 || bc_fuse_node_exists(record))
		return fd;
	close(fd);
	return -1;
}

static bool turn_autoclear_off(int loop)
{
	struct loop_info64 status;

	if (ioctl(loop, LOOP_GET_STATUS64, &status))
		return false;
	status.lo_flags &= ~LO_FLAGS_AUTOCLEAR;
	return !ioctl(loop, LOOP_SET_STATUS64, &status);
}

int bc_fuse_node_create(struct bc_fuse_record *record)
{
	char path[PATH_MAX], target[PATH_MAX];
	int file, loop, err = 0;
	dev_t devno;

	bc_fuse_file_path(record, path);
	file = open(path, (record->read_only ? O_RDONLY : O_RDWR) | O_CLOEXEC);
	if (file < 0)
		return bc_fail_errno("cannot open %s", path);
	loop = bc_loop_attach(file, record->name, record->sector_size, record->read_only, &devno);
	close(file);
	if (loop < 0)
		return loop;
	record->loop_sequence = sequence_of(devno);
	record->loop = devno;

	bc_fuse_node_path(record, path);
	errno = ENODEV;
	if (!bc_sysfs_path(devno, target, sizeof(target)) || !turn_autoclear_off(loop) ||
	    (mkdir(MAPPER, 0755) && errno != EEXIST) || symlink(target, path))
		err = bc_fail_errno("cannot make %s", path);
	close(loop);
	return err;
}

void bc_fuse_node_unlink(const struct bc_fuse_record *record)
{
	char path[PATH_MAX];
	struct stat st;

	bc_fuse_node_path(record, path);
	if (record->loop && !stat(path, &st) && st.st_rdev == record->loop)
		unlink(path);
}

void bc_fuse_node_let_go(const struct bc_fuse_record *record)
{
	int loop = open_node(record);

	if (loop < 0)
		return;
	ioctl(loop, LOOP_CLR_FD, 0);
	close(loop);
}

bool bc_fuse_node_keep(const struct bc_fuse_record *record)
{
	int loop = open_node(record);

	if (loop < 0)
		return false;
	turn_autoclear_off(loop);
	close(loop);
	return true;
}

int bc_fuse_node_flush(const struct bc_fuse_record *record)
{
	int loop = open_node(record), err;

	if (loop < 0)
		return 0;
	err = fsync(loop) ? bc_fail_errno("cannot flush %s", record->name) : 0;
	close(loop);
	return err;
}
