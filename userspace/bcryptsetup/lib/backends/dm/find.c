// SPDX-License-Identifier: GPL-2.0-or-later
/* Reading a mapping's description back from the kernel. */
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/loop.h"
#include "lib/device/sysfs.h"
#include "lib/backends/dm/backend.h"
#include "lib/backends/dm/delegated.h"
#include "lib/backends/dm/hold.h"
#include "lib/backends/dm/integrity_layers.h"

static bool has_segments(const struct bc_dm_device *dm, const struct bc_mapping *mapping)
{
	if (mapping->layout.conversion.operation)
		return strcmp(dm->target, "error") != 0;
	return dm->several || !strcmp(dm->target, "linear");
}

static int read_table(struct bc_dm_device *dm, struct bc_mapping *mapping,
		      struct bc_dm_source *source)
{
	int err = bc_dm_get_table(mapping->name, dm);
	bool made_by_us, is_crypt = mapping->backend == &bc_backend_crypt;

	if (err)
		return err;
	/*
	 * We show any bcrypt table, even one from dmsetup. A crypt table may belong to another
	 * tool.
	 */
	made_by_us = bc_dm_uuid_parse(dm->uuid, mapping);
	bc_text_copy(mapping->instance, sizeof(mapping->instance), dm->uuid);
	mapping->devno = dm->devno;
	mapping->read_only = dm->read_only;
	mapping->suspended = dm->suspended;
	mapping->event = dm->event;
	mapping->layout.size = dm->sectors * BC_SECTOR;
	err = -ENODEV;
	if (is_crypt && bc_dm_uuid_is_delegated(dm->uuid))
		err = bc_delegated_read(dm, mapping, &source->device);
	else if (made_by_us && !strcmp(mapping->type, "bcrypt") && has_segments(dm, mapping))
		err = bc_hold_look_through(mapping, dm) ?: bc_dm_segments_read(dm, mapping, source);
	else if (!dm->several && (made_by_us || !is_crypt) &&
		 strcmp(mapping->type, BC_HOLD_TYPE) != 0 &&
		 !strcmp(dm->target, mapping->backend->name) &&
		 bc_dm_line_parse(dm->line, mapping, source))
		err = 0;
	return err == -ENODEV ? bc_fail(err, "%s is not open", mapping->name) : err;
}

static int read_state(struct bc_dm_device *dm, struct bc_mapping *mapping,
		      const struct bc_dm_source *source)
{
	int err = bc_dm_get_status(mapping->name, dm);

	if (err)
		return err;
	/* No segment of a half-converted volume need be encrypted. */
	if (mapping->layout.conversion.operation && strcmp(dm->target, mapping->backend->name) != 0)
		return 0;
	bc_dm_status_parse(dm->line, mapping);
	/*
	 * dm-crypt does not report a wiped key, but wiping its key drops the keyring reference from
	 * its table.
	 */
	if (!mapping->has_counters && mapping->suspended && !source->key[0])
		mapping->state = BC_MAPPING_LOCKED;
	return 0;
}

static void describe_device(struct bc_mapping *mapping, dev_t lower)
{
	struct bc_loop_info loop;

	mapping->device_devno = lower;
	mapping->direct_io = true;
	/* A loop device that stays attached, or shows a part, is the user's, and counts as any block device. */
	if (bc_loop_info(lower, &loop) && loop.autoclear && loop.whole) {
		bc_text_copy(mapping->device, sizeof(mapping->device), loop.file);
		mapping->loop = lower;
		mapping->direct_io = loop.direct_io;
		mapping->device_devno = loop.file_devno;
		mapping->device_inode = loop.file_inode;
	} else if (!bc_sysfs_path(lower, mapping->device, sizeof(mapping->device))) {
		bc_text_format(mapping->device, sizeof(mapping->device), "%u:%u", major(lower),
			       minor(lower));
	}
	/* File systems with no block device, such as tmpfs, have major number 0. */
	if (major(mapping->device_devno) && bc_sysfs_is_gone(mapping->device_devno))
		mapping->state = BC_MAPPING_DISCONNECTED;
}

int bc_dm_find(const char *name, struct bc_mapping *mapping)
{
	struct bc_dm_source source;
	struct bc_dm_device *dm;
	int err;

	bc_text_format(mapping->path, sizeof(mapping->path), "/dev/mapper/%s", name);
	if (!bc_dm_running())
		return -ENODEV;
	dm = bc_secret_alloc(sizeof(*dm));
	if (!dm)
		return -ENOMEM;
	err = read_table(dm, mapping, &source);
	if (!err && !mapping->layout.delegate.what[0])
		err = read_state(dm, mapping, &source);
	bc_secret_free(dm);
	if (!err)
		describe_device(mapping, bc_layers_look_through(source.device, &mapping->layout));
	return err;
}

const char *bc_dm_crypt_module(const char *name)
{
	struct bc_mapping mapping = { 0 };
	struct bc_dm_device status;

	if (bc_dm_running() && !bc_dm_get_status(name, &status) &&
	    !strcmp(status.target, bc_backend_crypt.name))
		bc_dm_status_parse(status.line, &mapping);
	return mapping.module;
}

int bc_dm_find_source(const struct bc_mapping *mapping, struct bc_dm_source *source)
{
	struct bc_mapping scratch = *mapping;
	struct bc_dm_device *dm;
	int err;

	if (mapping->layout.delegate.what[0])
		return bc_backend_fail_delegated(mapping);
	dm = bc_secret_alloc(sizeof(*dm));
	err = dm ? read_table(dm, &scratch, source) : -ENOMEM;
	bc_secret_free(dm);
	return err;
}
