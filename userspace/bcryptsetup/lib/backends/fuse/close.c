// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "lib/device/holder.h"
#include "lib/device/processes.h"
#include "lib/device/sysfs.h"
#include "lib/backends/fuse/backend.h"
#include "lib/backends/fuse/control.h"
#include "lib/backends/fuse/block_device.h"
#include "lib/mapping/page_cache.h"
#include "lib/mapping/flush.h"
#include "lib/mapping/mounted.h"

/* udev probes a device after each writer, and the kernel tells us of a close() a little later. */
#define PATIENCE_SECONDS 2
#define POLL_US 10000

static int ask(const struct bc_fuse_volume *volume, enum bc_fuse_verb verb)
{
	int err = bc_fuse_ask(volume, (struct bc_fuse_request){ .verb = verb }, NULL);

	/* It may have ended of its own accord meanwhile. */
	return err == -ENOTCONN && (volume->state->ended || !bc_fuse_is_served(volume)) ? 0 : err;
}

/* Whether anyone is seen to use it, and words for that as from bc_holder_describe(). */
static bool find_user(const struct bc_fuse_volume *volume, const struct bc_mapping *mapping,
		      char *text, size_t size)
{
	char directory[PATH_MAX];

	if (bc_mount_find(mapping, directory)) {
		bc_text_format(text, size, "mounted at %s", directory);
		return true;
	}
	if (mapping->devno)
		return bc_holder_describe(mapping->devno, text, size) ||
		       (volume->state->held && bc_fuse_is_served(volume));
	if (!volume->state->opens || !bc_fuse_is_served(volume))
		return !bc_text_copy(text, size, "in use");
	if (!bc_process_with_path(mapping->path, text, size))
		bc_text_copy(text, size, "in use");
	return true;
}

static bool await_detachment(const struct bc_fuse_state *state)
{
	double deadline = bc_clock() + PATIENCE_SECONDS;

	while (bc_fuse_loop_exists(state)) {
		if (bc_clock() > deadline)
			return false;
		usleep(POLL_US);
	}
	return true;
}

static int end_if_unused(const struct bc_fuse_volume *volume, const struct bc_mapping *mapping)
{
	double deadline = bc_clock() + PATIENCE_SECONDS;
	char user[2 * PATH_MAX], directory[PATH_MAX];
	int err = -EBUSY;
	bool used;

	while ((used = find_user(volume, mapping, user, sizeof(user))) && bc_clock() < deadline &&
	       !bc_mount_find(mapping, directory))
		usleep(5 * POLL_US);
	if (!used && !mapping->devno) {
		err = ask(volume, BC_FUSE_END_IF_UNUSED);
	} else if (!used) {
		/*
		 * A user that we cannot see, as in another namespace, shows only when we try to
		 * detach it.
		 */
		bc_fuse_loop_let_go(volume->state);
		if (await_detachment(volume->state) || !bc_fuse_loop_keep(volume->state))
			err = ask(volume, BC_FUSE_END_NOW);
	}
	return err == -EBUSY ? bc_backend_fail_busy(mapping, user) : err;
}

static int detach_mounts(const struct bc_mapping *mapping)
{
	char directory[PATH_MAX];
	int err = 0;

	if (mapping->devno)
		return bc_holder_unmount_lazily(mapping->devno);
	while (!err && bc_mount_find(mapping, directory) &&
	       !bc_mount_check_uncovered(mapping, directory))
		err = bc_mount_detach(directory, true);
	return err;
}

/* Write out what is cached, unless the volume is locked: there that would wait for ever. */
static int write_out(const struct bc_fuse_volume *volume, const struct bc_mapping *mapping)
{
	char directory[PATH_MAX];
	bool mounted = bc_mount_find(mapping, directory);
	bool synced = !bc_mapping_flush(mapping);
	int err = detach_mounts(mapping);

	/* The driver writes its last data only after the unmount. */
	for (double deadline = bc_clock() + PATIENCE_SECONDS;
	     mounted && !mapping->devno && volume->state->opens && bc_clock() < deadline;)
		usleep(POLL_US);
	if (mounted && !mapping->devno)
		synced = (synced || !volume->state->opens) && !volume->state->errors;
	if (!synced && !mapping->read_only)
		bc_warn("%s could not be written out%s; recent changes may be lost, so run fsck",
			mapping->name, bc_mount_fullness(mapping));
	return err;
}

static int end_now(const struct bc_fuse_volume *volume, const struct bc_mapping *mapping)
{
	int err = mapping->state == BC_MAPPING_ACTIVE ? write_out(volume, mapping) : 0;

	err = err ?: ask(volume, BC_FUSE_END_NOW);
	if (err)
		return err;
	bc_fuse_await_end(volume);
	return detach_mounts(mapping);
}

/* What a killed server wrote to a file is still in the page cache. */
static int flush_for_server(const struct bc_fuse_state *state)
{
	int fd = open(state->device, O_RDONLY | O_NONBLOCK | O_CLOEXEC), err = 0;
	struct stat st;

	if (fd < 0 || fstat(fd, &st) ||
	    (state->device_block_size ?
		     st.st_rdev != state->device_devno :
		     st.st_dev != state->device_devno || st.st_ino != state->device_inode))
		bc_warn("%s is no longer there to be flushed; if it was moved, run `sync`",
			state->device);
	else
		err = fdatasync(fd) ? -errno : state->flush_error;
	if (fd >= 0)
		close(fd);
	return err;
}

/* The server does all of this itself, unless it was killed. */
static int clean_up(const struct bc_fuse_volume *volume, const struct bc_mapping *mapping)
{
	const struct bc_fuse_state *state = volume->state;
	int err = 0;

	bc_fuse_await_end(volume);
	if (!state->ended) {
		bc_fuse_loop_unlink(volume);
		bc_cache_limit_device(state->loop, false);
		bc_fuse_loop_let_go(state);
		err = bc_fuse_state_remove(volume);
	}
	await_detachment(state);
	if (err || state->read_only)
		return err;
	if (mapping->state == BC_MAPPING_DISCONNECTED)
		errno = state->ended ? 0 : -flush_for_server(state);
	else
		errno = state->ended ? -state->flush_error : ENOTCONN;
	return errno ? bc_fail_errno("%s is closed, but %s could not be flushed", mapping->name,
				     mapping->device) :
		       0;
}

int bc_fuse_close(const struct bc_mapping *mapping, enum bc_close_mode mode)
{
	struct bc_fuse_volume volume;
	bool waiting = false;
	int err = bc_fuse_reach(&volume, mapping);

	if (err)
		return err;
	/* Its loop device would seem to be gone, and so unused. */
	if (volume.state->loop && !bc_sysfs_is_mounted())
		err = bc_fail(
			-EBUSY,
			"cannot tell whether %s is in use, because /sys cannot be read; mount sysfs there",
			mapping->name);
	else if (mode == BC_CLOSE_FORCED)
		err = end_now(&volume, mapping);
	else if (mode == BC_CLOSE_IF_UNUSED)
		err = end_if_unused(&volume, mapping);
	else if (bc_fuse_is_served(&volume)) {
		bc_fuse_loop_unlink(&volume);
		bc_fuse_loop_let_go(volume.state);
		err = ask(&volume, BC_FUSE_END_WHEN_UNUSED);
		waiting = mapping->devno ? bc_fuse_loop_exists(volume.state) : volume.state->opens;
	}
	if (!err && !waiting)
		err = clean_up(&volume, mapping);
	bc_fuse_state_close(&volume);
	return err;
}
