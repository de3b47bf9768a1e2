// SPDX-License-Identifier: GPL-2.0-or-later
/* Resizing a volume, closed or open. */
#include <string.h>
#include <unistd.h>

#include "lib/device/claim.h"
#include "lib/device/loop.h"
#include "lib/foreign/wrong_device.h"
#include "lib/lookup/lookup.h"
#include "lib/mapping/flush.h"
#include "lib/ops/fill.h"
#include "lib/ops/resize_foreign.h"

struct job {
	struct bc_request *request;
	struct bc_device *data, *header; /* the second only for a detached header */
	struct bc_volume *volume;
	struct bc_mapping mapping;
	bool is_open;
	uint64_t wanted;
	bool relative; /* to the present size */
	uint64_t size; /* in bytes; 0 for all the room that there is */
	struct bc_geometry geometry;
};

static bool holds_volume(struct bc_device *device)
{
	struct bc_identity identity;

	return !bc_volume_identify(device, &identity) && identity.class != BC_HEADER_ABSENT;
}

/*
 * @name leads to job->mapping, and may also be the path of a volume. That volume is meant if it
 * lies in the mapping's cleartext; if it is some other, nobody can tell which is meant.
 */
static int weigh_path(struct job *job, const char *name)
{
	const struct bc_mapping *mapping = &job->mapping;
	struct bc_device *device;
	int err = 0;

	if (mapping->state != BC_MAPPING_ACTIVE || bc_load_device(&device, name, BC_DEVICE_READ))
		return 0;
	if ((device->devno != mapping->device_devno || device->inode != mapping->device_inode) &&
	    (!device->is_block || device->devno != mapping->loop) && holds_volume(device)) {
		job->is_open = false;
		if (!strcmp(name, mapping->name))
			err = bc_fail(-EINVAL,
				      "%s is both a file here and the name of the open volume on "
				      "%s; give ./%s or %s",
				      name, mapping->device, name, mapping->path);
	}
	bc_device_close(device);
	return err;
}

static int find_open(struct job *job, const char *name)
{
	int err = bc_mapping_find(name, &job->mapping);
	char path[PATH_MAX];

	/* LABEL= and its like. */
	if (err == -ENODEV && !bc_lookup(name, path) && strcmp(path, name) != 0)
		err = bc_mapping_find(path, &job->mapping);
	job->is_open = !err;
	if (!err)
		return weigh_path(job, name);
	if (err == -ENODEV && geteuid() == 0 && access(name, F_OK) && bc_mapping_is_foreign(name))
		return err;
	return err == -EINVAL ? err : 0;
}

static int check_active(const struct bc_mapping *mapping)
{
	if (mapping->state == BC_MAPPING_DISCONNECTED)
		return bc_fail(-EBUSY, "%s has lost its device; run {bcs_close(%s, BCS_FORCE)}",
			       mapping->name, mapping->name);
	if (mapping->state == BC_MAPPING_LOCKED || mapping->suspended)
		return bc_fail(-EBUSY, "%s is locked; run {bcs_resume(%s)} first", mapping->name,
			       mapping->name);
	return 0;
}

static int check_mapping(const struct job *job)
{
	if (job->mapping.layout.offset != job->volume->header.data_offset ||
	    strcmp(job->mapping.type, "bcrypt") != 0)
		return bc_fail(-EBUSY, "%s is open as %s, through another header; close that first",
			       job->data->path, job->mapping.name);
	return check_active(&job->mapping);
}

/* The mapping, if it is open; otherwise a claim keeps it closed. */
static int find_user(struct job *job)
{
	job->is_open = !bc_mapping_find_on(job->data, &job->mapping);
	return job->is_open ? check_mapping(job) : bc_device_claim(job->data);
}

static int read_volume(struct job *job)
{
	struct bc_device *bands = job->header ?: job->data;
	const struct bc_format *format;
	int err = bc_format_choose(&format, job->request, bands);

	if (!err && format != &bc_format_bcrypt)
		return bc_fail(-ENODEV,
			       "%s is a %s volume, which is resized only while bcryptsetup has it "
			       "open; opening it takes all of a grown device",
			       job->data->path, format->title);
	if (!err)
		err = bc_bcrypt_read(job->request, &job->volume, bands);
	if (err)
		return err;
	return bc_volume_check_changeable(job->volume);
}

static int load(struct job *job, const char *name)
{
	int err = job->is_open ? bc_mapping_reach(&job->mapping, BC_DEVICE_WRITE, &job->data) :
				 bc_load_device(&job->data, name, BC_DEVICE_WRITE);

	if (!err && job->request->volume.header)
		err = bc_load_device(&job->header, job->request->volume.header, BC_DEVICE_WRITE);
	err = err ?: read_volume(job);
	if (err && job->is_open)
		return bc_source_blame_header(job->request, &job->mapping, err);
	return err ?: find_user(job);
}

/* It fails unless the header has the mapping's key. */
static int resize_mapping(const struct job *job, uint64_t size)
{
	struct bc_layout layout = { 0 };
	int err = bc_volume_describe(job->volume, &layout);

	layout.size = size;
	if (!err)
		err = bc_mapping_resize(&job->mapping, &layout);
	bc_layout_clear(&layout);
	return err;
}

static int follow_with_mapping(const struct job *job)
{
	return job->is_open && job->mapping.layout.size != job->geometry.data_size ?
		       resize_mapping(job, job->geometry.data_size) :
		       0;
}

/* A file that was merely followed is its owner's to fill or not. */
static int extend_file(struct job *job)
{
	const struct bc_header *header = &job->volume->header;
	uint64_t end = job->header ? bc_data_end(header) : header->volume_size;

	return bc_file_extend(job->data, job->size ? end : job->data->size,
			      job->geometry.device_size, job->request->flags & BCS_SPARSE);
}

static bool shrinks(const struct job *job)
{
	return job->geometry.data_size < job->volume->header.data_size;
}

static int grow(struct job *job)
{
	int err = extend_file(job);

	if (!err)
		err = bc_volume_resize(job->volume, &job->geometry);
	return err ?: follow_with_mapping(job);
}

static int shrink(struct job *job)
{
	/* A file follows its volume in, so that the tail bands stay where a reader looks first. */
	bool cut = !job->data->is_block && !job->header &&
		   ROUND_DOWN(job->data->size, BC_BAND_SIZE) <= job->volume->header.volume_size;
	int err = follow_with_mapping(job) ?: extend_file(job);

	if (!err)
		err = bc_volume_resize(job->volume, &job->geometry);
	if (err || !cut)
		return err;
	err = bc_device_truncate(job->data, job->geometry.device_size);
	return !err && job->is_open && job->mapping.loop ? bc_loop_follow_size(job->mapping.loop) :
							   err;
}

/*
 * Nothing that was seen before a prompt is relied on: all of it is looked at again, under the lock.
 */
static int carry_out(struct job *job)
{
	int err = bc_volume_hold(job->volume);

	if (!err && job->header)
		err = bc_device_lock(job->data);
	if (!err && job->is_open)
		err = find_user(job);
	if (!err)
		err = bc_volume_plan_resize(job->volume, job->data, job->size, &job->geometry);
	/* Nothing else ties a detached header to this mapping. */
	if (!err && job->is_open && job->header)
		err = resize_mapping(job, job->mapping.layout.size);
	if (err)
		return err;
	return shrinks(job) ? shrink(job) : grow(job);
}

static int confirm(const struct job *job)
{
	if (!shrinks(job))
		return 0;
	return bc_confirm_shrink(job->data->path, job->volume->header.data_size,
				 job->geometry.data_size, job->is_open);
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
	return err || !job->is_open ? err : bc_mapping_flush(&job->mapping);
}

static uint64_t size_wanted(const struct job *job, uint64_t present)
{
	return job->wanted + (job->relative ? present : 0);
}

/* Whether a detached header may be given @size bytes of @data. */
static int check_pairing(const struct bc_volume *volume, struct bc_device *data, uint64_t size)
{
	struct bc_layout layout;
	int err;

	if (bc_device_same(volume->device, data))
		return 0;
	err = bc_volume_check_pairing(volume, data, size);
	if (err || !(volume->header.flags & BC_FLAG_ADOPTED))
		return err;
	err = bc_volume_describe(volume, &layout) ?: bc_foreign_check_writable(data, &layout);
	bc_layout_clear(&layout);
	return err;
}

static int resize_ours(struct job *job, const char *name)
{
	int err = load(job, name);
	struct bc_unlocking how = bc_bcrypt_unlocking(job->request, job->volume);

	how.data = job->data;
	err = err ?: bc_keys_unlock(&how);
	if (err)
		return err;
	job->size = size_wanted(job, job->volume->header.data_size);
	err = bc_volume_plan_resize(job->volume, job->data, job->size, &job->geometry);
	if (!err && job->header && !bc_forced(job->request))
		err = check_pairing(job->volume, job->data, job->geometry.data_size);
	return err ?: confirm(job) ?: flush_for_shrink(job) ?: carry_out(job);
}

static int resize(struct bc_request *request, uint64_t wanted, bool relative)
{
	struct job job = { .request = request, .wanted = wanted, .relative = relative };
	int err = wanted > INT64_MAX ? bc_fail(-EINVAL, "that {size} is too large") :
				       find_open(&job, request->volume.device);

	if (!err)
		err = bc_refuse_setting(request->volume.partition_size, "{partition_start}",
					"to a resize");
	if (!err && job.is_open)
		err = check_active(&job.mapping);
	if (!err && job.is_open && strcmp(job.mapping.type, "bcrypt") != 0) {
		bc_ignore_setting(request->flags & BCS_SPARSE, "{BCS_SPARSE}",
				  "on another system's volume");
		/* To the formats, this would describe the volume as it was. */
		request->volume.size = 0;
		err = bc_resize_foreign(request, &job.mapping,
					size_wanted(&job, job.mapping.layout.size));
	} else if (!err) {
		err = resize_ours(&job, request->volume.device);
	}
	bc_volume_free(job.volume);
	bc_device_close(job.header);
	bc_device_close(job.data);
	return err;
}

enum bcs_status bcs_resize(struct bcs_volume *volume, struct bcs_key *key, uint64_t size,
			   unsigned int flags)
{
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE | BCS_SPARSE,
			      resize(request, size, false));
}

enum bcs_status bcs_grow(struct bcs_volume *volume, struct bcs_key *key, uint64_t more,
			 unsigned int flags)
{
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE | BCS_SPARSE,
			      resize(request, more, true));
}
