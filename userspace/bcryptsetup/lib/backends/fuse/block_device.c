// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/fuse/block_device.h"

#include <fcntl.h>
#include <linux/loop.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/loop.h"
#include "lib/device/mapper_names.h"
#include "lib/device/sysfs.h"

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
	bc_text_format(path, PATH_MAX, BC_MAPPER "/%s", record->name);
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

/*
 * A server that ends removes the link after its file has stopped answering. So either it finds
 * this link, or this finds it gone.
 */
static int make_link(const struct bc_fuse_record *record, const struct bc_device *file)
{
	struct stat st;

	if (bc_mapper_link(record->name, record->loop))
		return bc_fail_errno("cannot make " BC_MAPPER "/%s", record->name);
	if (!fstat(file->fd, &st))
		return 0;
	bc_mapper_unlink(record->name, record->loop);
	return bc_fail(-ENODEV, "%s was closed at once", record->name);
}

int bc_fuse_node_create(struct bc_fuse_record *record)
{
	struct bc_device *file;
	char path[PATH_MAX];
	int loop, err;
	dev_t devno;

	bc_fuse_file_path(record, path);
	err = bc_device_open(&file, path, record->read_only ? BC_DEVICE_READ : BC_DEVICE_WRITE);
	if (err)
		return err;
	err = loop = bc_loop_attach(file, record->sector_size, record->read_only, &devno);
	if (loop >= 0) {
		record->loop_sequence = sequence_of(devno);
		record->loop = devno;
		err = turn_autoclear_off(loop) ?
			      make_link(record, file) :
			      bc_fail_errno("cannot keep the loop device of %s", record->name);
		close(loop);
	}
	bc_device_close(file);
	return err;
}

void bc_fuse_node_unlink(const struct bc_fuse_volume *volume)
{
	if (volume->record->loop && !bc_fuse_record_is_removed(volume))
		bc_mapper_unlink(volume->record->name, volume->record->loop);
}

void bc_fuse_node_break_link(const struct bc_fuse_volume *volume)
{
	if (volume->record->loop && !bc_fuse_record_is_removed(volume))
		bc_mapper_break(volume->record->name, volume->record->loop);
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
