// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/dm/backend.h"

#include <string.h>

#include "base/error.h"
#include "lib/device/holder.h"
#include "lib/device/loop.h"
#include "lib/device/mounts.h"
#include "lib/backends/dm/delegated.h"
#include "lib/backends/dm/keyring.h"

static int open_bcrypt(const struct bc_open_request *request)
{
	return bc_dm_open(&bc_backend_bcrypt, request);
}

static int open_crypt(const struct bc_open_request *request)
{
	return bc_dm_open(&bc_backend_crypt, request);
}

static int resize(const struct bc_mapping *mapping, const struct bc_layout *layout)
{
	struct bc_layout tuned = mapping->layout;
	char line[BC_DM_LINE_MAX];
	struct bc_dm_source source;
	struct bc_dm_key key;
	int err = bc_dm_find_source(mapping, &source);

	if (err)
		return err;
	err = bc_dm_key_lend(&key, &layout->key);
	if (!err && strcmp(key.reference, source.key) != 0)
		err = bc_fail(-EKEYREJECTED, "%s is open under another volume key; check {header}",
			      mapping->name);
	/* Only the length comes from @layout. The flags and all the rest come from @mapping. */
	tuned.crypt_flags &= bc_dm_crypt_flags_of(mapping->backend->name);
	if (!err)
		err = bc_dm_line_format(line, &tuned, &mapping->timeouts, &source);
	if (!err && mapping->loop)
		err = bc_loop_follow_size(mapping->loop);
	/*
	 * Do not flush. If the key expired now, the flush would wait for a resume, and that for us.
	 */
	if (!err)
		err = bc_dm_reload(mapping->name,
				   &(struct bc_dm_table){ mapping->backend->name,
							  layout->size / BC_SECTOR, line,
							  mapping->read_only, NULL },
				   false, false);
	bc_dm_key_recall(&key);
	return err;
}

bool bc_dm_path_is_uncovered(const struct bc_mapping *mapping)
{
	return bc_holder_is_at(bc_mounts_device_of(mapping->device, mapping->device_devno),
			       mapping->device);
}

static int reach(const struct bc_mapping *mapping, enum bc_device_access access,
		 struct bc_device **device)
{
	int err = -ESTALE;

	if (access != BC_DEVICE_READ || bc_dm_path_is_uncovered(mapping))
		err = bc_mapping_reach_by_path(mapping, access, device);
	/* The loop device reads the same file, but cannot change its size or share its locks. */
	if (err && access == BC_DEVICE_READ)
		err = bc_device_open_number(device, mapping->loop, mapping->device, access);
	return err;
}

static int wait_for_event(const struct bc_mapping *mapping)
{
	int err = bc_dm_wait(mapping->name, mapping->event);

	return err == -ENXIO || err == -EINTR ? 0 : err;
}

#define SHARED_OPERATIONS                                                                          \
	.find = bc_dm_find, .names = bc_dm_names, .close = bc_dm_close, .suspend = bc_dm_wipe_key, \
	.resume = bc_dm_restore_key, .resize = resize, .reach = reach, .wait = wait_for_event

/* Each is named after its target. */
const struct bc_backend bc_backend_bcrypt = {
	.name = "bcrypt", .open = open_bcrypt, .renew = bc_dm_renew_key, SHARED_OPERATIONS
};
const struct bc_backend bc_backend_crypt = { .name = "crypt",
					     .open = open_crypt,
					     .module_of = bc_dm_crypt_module,
					     .tidy = bc_delegated_tidy,
					     SHARED_OPERATIONS };
