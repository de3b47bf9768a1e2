// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/fuse/backend.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/loop.h"
#include "lib/device/sysfs.h"
#include "lib/backends/fuse/control.h"
#include "lib/backends/fuse/block_device.h"
#include "lib/mapping/mounted.h"

int bc_fuse_reach(struct bc_fuse_volume *volume, const struct bc_mapping *mapping)
{
	int err = bc_fuse_state_open(volume, mapping->name);

	if (!err && strcmp(volume->state->instance, mapping->instance) != 0) {
		bc_fuse_state_close(volume);
		err = -ENODEV;
	}
	return err == -ENODEV ? bc_fail(err, "%s has just been closed", mapping->name) : err;
}

static uint64_t seconds_left(uint64_t since, uint64_t timeout)
{
	uint64_t passed = (bc_boot_time() - since) / BC_SECOND;

	return timeout - MIN(passed, timeout);
}

static void describe_layout(const struct bc_fuse_state *state, struct bc_mapping *mapping)
{
	bc_text_copy(mapping->type, sizeof(mapping->type), state->type);
	bc_text_copy(mapping->engine, sizeof(mapping->engine), state->engine);
	bc_fuse_state_layout(state, &mapping->layout, NULL);
	mapping->read_only = state->read_only;

	bc_text_copy(mapping->device, sizeof(mapping->device), state->device);
	mapping->device_devno = state->device_devno;
	mapping->device_inode = state->device_inode;
	mapping->direct_io = state->device_block_size;
}

static void describe_state(const struct bc_fuse_volume *volume, struct bc_mapping *mapping)
{
	const struct bc_fuse_state *state = volume->state;

	/* The event first: one that is too old only makes ->wait() return early. */
	mapping->event = state->event;
	mapping->timeouts = state->timeouts;
	if (!bc_fuse_is_served(volume) ||
	    (state->device_in_sysfs && bc_sysfs_is_gone(state->device_devno))) {
		mapping->state = BC_MAPPING_DISCONNECTED;
	} else if (state->locked) {
		mapping->state = BC_MAPPING_LOCKED;
		mapping->suspended = state->suspended;
	} else {
		mapping->key_left = seconds_left(state->keyed_at, state->timeouts.key);
		mapping->idle_left = seconds_left(state->used_at, state->timeouts.idle);
	}
	mapping->has_counters = true;
	mapping->encrypted = state->encrypted;
	mapping->decrypted = state->decrypted;
	mapping->errors = state->errors;
}

static int find(const char *name, struct bc_mapping *mapping)
{
	struct bc_fuse_volume volume;
	int err = bc_fuse_state_open(&volume, name);

	if (err)
		return err;
	bc_text_copy(mapping->instance, sizeof(mapping->instance), volume.state->instance);
	(volume.state->loop ? bc_fuse_loop_path : bc_fuse_file_path)(volume.state, mapping->path);
	if (bc_fuse_loop_exists(volume.state) || !bc_sysfs_is_mounted())
		mapping->devno = volume.state->loop;
	/* A deferred close, or the server's death, has taken the link away. */
	if (mapping->devno && access(mapping->path, F_OK))
		bc_sysfs_path(mapping->devno, mapping->path, sizeof(mapping->path));
	describe_layout(volume.state, mapping);
	describe_state(&volume, mapping);
	bc_fuse_state_close(&volume);
	return 0;
}

static int suspend(const struct bc_mapping *mapping)
{
	struct bc_fuse_volume volume;
	char directory[PATH_MAX];
	bool mounted = bc_mount_find(mapping, directory);
	int err = bc_fuse_reach(&volume, mapping);

	if (err)
		return err;
	if (mounted && !mapping->devno)
		bc_warn("without root, cached files in %s stay readable; {bcs_unmount()} clears that cache",
			directory);
	err = bc_fuse_ask(&volume, (struct bc_fuse_request){ .verb = BC_FUSE_SUSPEND }, NULL);
	bc_fuse_state_close(&volume);
	return err;
}

static int give_key(const struct bc_mapping *mapping, struct bc_fuse_request request,
		    const struct bc_layout *layout)
{
	struct bc_fuse_volume volume;
	int err = bc_fuse_reach(&volume, mapping);

	if (err)
		return err;
	err = bc_fuse_ask(&volume, request, &layout->key);
	bc_fuse_state_close(&volume);
	return err;
}

static int resume(const struct bc_mapping *mapping, const struct bc_layout *layout)
{
	return give_key(mapping, (struct bc_fuse_request){ .verb = BC_FUSE_RESUME }, layout);
}

static int renew(const struct bc_mapping *mapping, const struct bc_layout *layout)
{
	const struct bc_fuse_request request = { .verb = BC_FUSE_RENEW,
						 .deadline = bc_boot_time() + 10 * BC_SECOND };

	return give_key(mapping, request, layout);
}

static int resize(const struct bc_mapping *mapping, const struct bc_layout *layout)
{
	struct bc_fuse_volume volume;
	char path[PATH_MAX];
	struct stat st;
	int err = bc_fuse_reach(&volume, mapping);

	if (err)
		return err;
	bc_fuse_file_path(volume.state, path);
	err = bc_fuse_ask(&volume,
			  (struct bc_fuse_request){ .verb = BC_FUSE_RESIZE, .size = layout->size },
			  &layout->key);
	/* The kernel learns the file's size by asking for it. */
	if (!err && stat(path, &st))
		err = bc_fail_errno("%s", path);
	if (!err && mapping->devno)
		err = bc_loop_follow_size(mapping->devno);
	bc_fuse_state_close(&volume);
	return err;
}

static int reach(const struct bc_mapping *mapping, enum bc_device_access access,
		 struct bc_device **device)
{
	struct bc_fuse_volume volume;
	int fd, err = bc_fuse_reach(&volume, mapping);

	*device = NULL;
	if (err)
		return err;
	fd = bc_fuse_borrow_device(&volume);
	bc_fuse_state_close(&volume);
	/* The server is dead or stuck, or has outlived an upgrade. */
	if (fd < 0)
		return bc_mapping_reach_by_path(mapping, access, device);
	err = bc_device_open_fd(device, fd, mapping->device, access);
	close(fd);
	return err;
}

static void locate(struct bc_mapping *mapping)
{
	struct bc_fuse_volume volume;

	if (!mapping->device_inode || bc_fuse_reach(&volume, mapping))
		return;
	bc_fuse_ask_path(&volume, mapping->device);
	bc_fuse_state_close(&volume);
}

static int wait_for_event(const struct bc_mapping *mapping)
{
	struct bc_fuse_volume volume;
	int err = bc_fuse_reach(&volume, mapping);

	if (err)
		return err;
	bc_fuse_await_event(&volume, mapping->event);
	if (!bc_fuse_is_served(&volume)) {
		bc_fuse_loop_break_link(&volume);
		err = bc_fail(-ENODEV, "the FUSE server of %s has ended", mapping->name);
	}
	bc_fuse_state_close(&volume);
	return err;
}

const struct bc_backend bc_backend_fuse = {
	.name = "fuse",
	.open = bc_fuse_open,
	.find = find,
	.names = bc_fuse_state_names,
	.close = bc_fuse_close,
	.reach = reach,
	.locate = locate,
	.suspend = suspend,
	.resume = resume,
	.renew = renew,
	.resize = resize,
	.wait = wait_for_event,
};
