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

bool bc_fuse_loop_exists(const struct bc_fuse_state *state)
{
	char file[PATH_MAX], ours[PATH_MAX];

	if (!state->loop || !bc_sysfs_text(state->loop, "loop/backing_file", file, sizeof(file)))
		return false;
	bc_fuse_file_path(state, ours);
	return state->loop_sequence ? state->loop_sequence == sequence_of(state->loop) :
				      !strcmp(file, ours);
}

void bc_fuse_loop_path(const struct bc_fuse_state *state, char path[PATH_MAX])
{
	bc_text_format(path, PATH_MAX, BC_MAPPER "/%s", state->name);
}

/* Read-only, since udev probes a device when a writer closes it. Once open, it cannot change. */
static int open_node(const struct bc_fuse_state *state)
{
	int fd = bc_fuse_loop_exists(state) ? bc_sysfs_open(state->loop, O_RDONLY) : -1;

	if (fd < 0 || bc_fuse_loop_exists(state))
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
static int make_link(const struct bc_fuse_state *state, const struct bc_device *file)
{
	struct stat st;

	if (bc_mapper_link(state->name, state->loop))
		return bc_fail_errno("cannot make " BC_MAPPER "/%s", state->name);
	if (!fstat(file->fd, &st))
		return 0;
	bc_mapper_unlink(state->name, state->loop);
	return bc_fail(-ENODEV, "%s was closed at once", state->name);
}

int bc_fuse_loop_create(struct bc_fuse_state *state)
{
	struct bc_device *file;
	char path[PATH_MAX];
	int loop, err;
	dev_t devno;

	bc_fuse_file_path(state, path);
	err = bc_device_open(&file, path, state->read_only ? BC_DEVICE_READ : BC_DEVICE_WRITE);
	if (err)
		return err;
	err = loop =
		bc_loop_attach(file, MAX(state->sector_size, state->conversion.second_sector_size),
			       state->read_only, &devno);
	if (loop >= 0) {
		state->loop_sequence = sequence_of(devno);
		state->loop = devno;
		err = turn_autoclear_off(loop) ?
			      make_link(state, file) :
			      bc_fail_errno("cannot keep the loop device of %s", state->name);
		close(loop);
	}
	bc_device_close(file);
	return err;
}

void bc_fuse_loop_unlink(const struct bc_fuse_volume *volume)
{
	if (volume->state->loop && !bc_fuse_state_is_removed(volume))
		bc_mapper_unlink(volume->state->name, volume->state->loop);
}

void bc_fuse_loop_break_link(const struct bc_fuse_volume *volume)
{
	if (volume->state->loop && !bc_fuse_state_is_removed(volume))
		bc_mapper_break(volume->state->name, volume->state->loop);
}

void bc_fuse_loop_let_go(const struct bc_fuse_state *state)
{
	int loop = open_node(state);

	if (loop < 0)
		return;
	ioctl(loop, LOOP_CLR_FD, 0);
	close(loop);
}

bool bc_fuse_loop_keep(const struct bc_fuse_state *state)
{
	int loop = open_node(state);

	if (loop < 0)
		return false;
	turn_autoclear_off(loop);
	close(loop);
	return true;
}
