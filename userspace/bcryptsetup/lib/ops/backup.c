// SPDX-License-Identifier: GPL-2.0-or-later
/* Backups of the header. */
#include <unistd.h>

#include "lib/device/claim.h"
#include "lib/ops/load.h"
#include "lib/volume/backup.h"

static int back_up(const struct bc_request *request, const char *path)
{
	struct bc_volume *volume = NULL;
	struct bc_device *file = NULL;
	int err = bc_params_require(path, "backup's path") ?:
			  bc_load_volume(request, &volume, BC_DEVICE_READ);

	if (!err && (bc_key_is_offered(request->key) || !bc_volume_bands_agree(volume))) {
		err = bc_bcrypt_unlock(request, volume);
	} else if (!err) {
		bc_bcrypt_ignore_key(request);
		bc_keys_warn_of_bands(volume);
	}
	if (!err)
		err = bc_device_open(&file, path, BC_DEVICE_CREATE);
	if (!err)
		err = bc_volume_back_up(volume, file);
	return bc_unload_volume(volume, bc_close_new_file(file, err));
}

enum bcs_status bcs_backup(struct bcs_volume *volume, struct bcs_key *key, const char *path,
			   unsigned int flags)
{
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE, back_up(request, path));
}

static int restore_onto(const struct bc_restore *restore)
{
	const char *path = restore->device->path, *backup = restore->backup->device->path;
	int err = bc_device_claim(restore->device) ?: bc_volume_check_restore(restore);

	if (!err && restore->device->size)
		err = bc_confirm(BCS_HAZARD_REPLACE_KEYS, false,
				 "this replaces the header and the keys of %s with those in %s",
				 path, backup);
	if (!err)
		err = bc_volume_restore(restore);
	if (!err)
		bc_warn("%s now has the keys of %s: any removed since work again, and any added "
			"since are gone",
			path, backup);
	return err;
}

static int check_apart(const struct bc_device *header, const char *name)
{
	struct bc_device *data;
	bool same = !bc_load_device(&data, name, BC_DEVICE_READ) && bc_device_same(data, header);

	bc_device_close(data);
	return same ? bc_fail(-EINVAL, "%s cannot be its own {header}; name another file", name) :
		      0;
}

static int restore_from(const struct bc_request *request, struct bc_volume *backup, uint64_t size)
{
	const char *header = request->volume.header;
	struct bc_restore restore = { backup, NULL, header, bc_forced(request), size };
	bool create = header && access(header, F_OK) && errno == ENOENT;
	int err = bc_load_bands(request, &restore.device,
				create ? BC_DEVICE_CREATE : BC_DEVICE_WRITE);

	if (err)
		return err;
	err = bc_check_not_key_file(request->key, restore.device);
	if (!err && header)
		err = check_apart(restore.device, request->volume.device);
	if (!err)
		err = bc_bcrypt_unlock(request, backup) ?: restore_onto(&restore);
	bc_close_new_file(restore.device, create ? err : 0);
	return err;
}

static int restore(const struct bc_request *request, const char *path, uint64_t size)
{
	struct bc_volume *backup = NULL;
	struct bc_device *file = NULL;
	int err = bc_params_require(path, "backup's path") ?:
			  bc_device_open(&file, path, BC_DEVICE_READ);

	if (!err)
		err = bc_bcrypt_read_as(request, &backup, file,
					(struct bc_volume_access){ .header_only = true });
	if (!err)
		err = restore_from(request, backup, size);
	bc_volume_free(backup);
	bc_device_close(file);
	return err;
}

enum bcs_status bcs_restore(struct bcs_volume *volume, struct bcs_key *key, const char *path,
			    uint64_t size, unsigned int flags)
{
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE, restore(request, path, size));
}
