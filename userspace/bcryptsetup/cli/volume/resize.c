// SPDX-License-Identifier: GPL-2.0-or-later
/* `resize`, of a closed volume or an open one. */
#include <string.h>

#include "cli/device.h"
#include "cli/prompt.h"
#include "cli/volume/fill.h"
#include "cli/volume/unlock.h"
#include "cli/volume/verbs.h"
#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/device/claim.h"
#include "lib/mapping/lock.h"
#include "lib/mapping/mapping.h"

struct job {
	struct bc_volume *volume;
	struct bc_device *data; /* the volume's own device, unless there is a --header */
	struct bc_mapping mapping;
	bool is_open;
	struct bc_geometry geometry;
};

/* A cleartext device may hold a volume in its turn, and then that one is meant. */
static bool holds_volume(const char *name)
{
	struct bc_identity identity;
	struct bc_device *device;
	bool found = !cli_device_open(&device, name, BC_DEVICE_READ) &&
		     !bc_volume_identify(device, &identity) && identity.class != BC_HEADER_ABSENT;

	bc_device_close(device);
	return found;
}

static int check_mapping(const struct job *job)
{
	if (job->mapping.layout.offset != job->volume->header.data_offset ||
	    strcmp(job->mapping.type, "bcrypt") != 0)
		return bc_fail(-EBUSY, "%s is open as %s, through another header; close that first",
			       job->data->path, job->mapping.name);
	if (job->mapping.state != BC_MAPPING_ACTIVE)
		return bc_fail(-EBUSY, "%s is not active; resume or close it first",
			       job->mapping.name);
	return 0;
}

/* The mapping, if it is open; otherwise a claim keeps it closed. */
static int find_user(struct job *job)
{
	job->is_open = !bc_mapping_find_on(job->data, &job->mapping);
	return job->is_open ? check_mapping(job) : bc_device_claim(job->data);
}

static int load(struct job *job, const char *name)
{
	char device[PATH_MAX];
	int err;

	if (!holds_volume(name) && !bc_mapping_find(name, &job->mapping) &&
	    bc_text_copy(device, sizeof(device), job->mapping.device))
		name = device;
	err = cli_volume_load(&job->volume, name, BC_DEVICE_WRITE);
	if (err)
		return err;
	if (opt_header.given)
		err = cli_device_open(&job->data, name, BC_DEVICE_WRITE);
	else
		job->data = job->volume->device;
	return err ?: find_user(job);
}

static int resize_mapping(const struct job *job)
{
	struct bc_layout layout = { 0 };
	int err;

	if (!job->is_open || job->mapping.layout.size == job->geometry.data_size)
		return 0;
	err = bc_volume_describe(job->volume, &layout);
	layout.size = job->geometry.data_size;
	if (!err)
		err = bc_mapping_resize(&job->mapping, &layout);
	bc_layout_clear(&layout);
	return err;
}

static bool shrinks(const struct job *job)
{
	return job->geometry.data_size < job->volume->header.data_size;
}

static int grow(struct job *job)
{
	int err = cli_file_extend(job->data, job->geometry.device_size);

	if (!err)
		err = bc_volume_resize(job->volume, &job->geometry);
	return err ?: resize_mapping(job);
}

static int shrink(struct job *job)
{
	/* A file follows its volume in, so that the tail bands stay where a reader looks first. */
	bool cut = !job->data->is_block && !opt_header.given &&
		   ROUND_DOWN(job->data->size, BC_BAND_SIZE) <= job->volume->header.volume_size;
	int err = resize_mapping(job) ?: cli_file_extend(job->data, job->geometry.device_size);

	if (!err)
		err = bc_volume_resize(job->volume, &job->geometry);
	return !err && cut ? bc_device_truncate(job->data, job->geometry.device_size) : err;
}

/* Nothing that was seen before a prompt is relied on: all of it is looked at again, under the lock. */
static int carry_out(struct job *job)
{
	int err = bc_volume_hold(job->volume);

	if (!err && opt_header.given)
		err = bc_device_lock(job->data);
	if (!err && job->is_open)
		err = find_user(job);
	if (!err)
		err = bc_volume_plan_resize(job->volume, job->data, opt_size.number,
					    &job->geometry);
	if (err)
		return err;
	return shrinks(job) ? shrink(job) : grow(job);
}

static int confirm(const struct job *job)
{
	if (!shrinks(job))
		return 0;
	return cli_confirm(job->is_open,
			   "shrinking %s from %s to %s destroys what lies past the new end, so "
			   "its file system must have been shrunk already",
			   job->data->path, bc_size_text(job->volume->header.data_size).text,
			   bc_size_text(job->geometry.data_size).text);
}

/*
 * What was moved below the new end must reach the disk before its old place is overwritten. This
 * comes before the lock: should the key expire, it waits for `resume`, which takes that lock too.
 */
static int flush_for_shrink(struct job *job)
{
	int err;

	if (!job->is_open || !shrinks(job))
		return 0;
	err = find_user(job);
	return err || !job->is_open ? err : bc_lock_flush(&job->mapping);
}

static int run_resize(const struct cli_call *call)
{
	struct job job = { 0 };
	int err = load(&job, call->operands[0]) ?: cli_volume_unlock(job.volume);

	if (!err)
		err = bc_volume_plan_resize(job.volume, job.data, opt_size.number, &job.geometry);
	if (!err)
		err = confirm(&job) ?: flush_for_shrink(&job) ?: carry_out(&job);
	if (opt_header.given)
		bc_device_close(job.data);
	return cli_volume_close(job.volume, err);
}

const struct cli_verb verb_resize = {
	.name = "resize",
	.operands = "DEV|NAME",
	.summary = "follow a grown device or file, open or closed",
	.details = "With --size it sets the cleartext's size, and extends or cuts a file to match. "
		   "Grow the file system afterwards; shrink it before.",
	.example = "bcryptsetup resize /dev/sdb1\n"
		   "bcryptsetup resize vault.img --size 4G",
	.options = CLI_OPTIONS(&opt_size, &opt_sparse, &opt_header, &opt_force, CLI_UNLOCK_OPTIONS),
	.run = run_resize,
};
