// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/ops/load.h"

#include <string.h>
#include <sys/stat.h>

#include "lib/lookup/lookup.h"

int bc_load_device(struct bc_device **device, const char *name, enum bc_device_access access)
{
	char path[PATH_MAX];

	*device = NULL;
	return bc_lookup(name, path) ?: bc_device_open(device, path, access);
}

int bc_load_bands(const struct bc_request *request, struct bc_device **device,
		  enum bc_device_access access)
{
	const struct bcs_volume_params *params = &request->volume;
	struct bc_identity identity;
	int err;

	*device = NULL;
	if (params->type && strcmp(params->type, "bcrypt") != 0)
		return bc_fail(-EINVAL, "this works only on dm-bcrypt volumes, not on the type %s",
			       params->type);
	if (params->offset || params->size || params->skip)
		return bc_fail(-EINVAL, "{offset}, {size} and {skip} describe only a volume with "
					"no header; leave them out");
	if (params->partition_size && access != BC_DEVICE_READ)
		return bc_fail(-EROFS, "%s: a lost partition can only be read", params->device);
	err = bc_load_device(device, params->header ?: params->device, access);
	if (!err && params->header && access == BC_DEVICE_WRITE &&
	    !bc_volume_identify(*device, &identity) && identity.class == BC_HEADER_VALID &&
	    identity.backup && strcmp(params->device, params->header) != 0)
		bc_warn("%s is a backup, and only that is changed; to change %s itself, leave out "
			"{header}",
			params->header, params->device);
	return err;
}

int bc_load_volume(const struct bc_request *request, struct bc_volume **volume,
		   enum bc_device_access access)
{
	struct bc_device *device;
	int err = bc_load_bands(request, &device, access);

	*volume = NULL;
	if (err)
		return err;
	err = bc_bcrypt_read(request, volume, device);
	if (!err && access == BC_DEVICE_WRITE)
		err = bc_volume_check_changeable(*volume);
	if (err) {
		bc_volume_free(*volume);
		*volume = NULL;
		bc_device_close(device);
	}
	return err;
}

int bc_unload_volume(struct bc_volume *volume, int err)
{
	if (volume)
		bc_device_close(volume->device);
	bc_volume_free(volume);
	return err;
}

static bool is_same_file(const char *path, const void *wanted)
{
	const struct bc_device *device = wanted;
	struct stat st;

	return !stat(path, &st) && st.st_dev == device->devno && st.st_ino == device->inode;
}

/* A key may lie in a part of a disk that the volume leaves alone, so only files are compared. */
int bc_check_not_key_file(const struct bcs_key *key, const struct bc_device *device)
{
	const char *setting = bc_key_find_file(key, is_same_file, device);

	if (!setting)
		return 0;
	return bc_fail(-EINVAL, "%s is the file of %s, which this would destroy; name another",
		       device->path, bc_words_of(setting));
}

int bc_check_key_has_slot(const struct bcs_key *key)
{
	return bc_refuse_setting(key->params.volume_key_file, "{volume_key_file}",
				 "here; give a key that is in a slot");
}

int bc_confirm_only_tokens(const struct bc_volume *volume, uint64_t dropped)
{
	const struct bc_sealed *sealed = &volume->keys->sealed;

	if (bc_slots_left(sealed, 0) != BC_LEFT_SECRETS ||
	    bc_slots_left(sealed, dropped) != BC_LEFT_ONLY_TOKENS)
		return 0;
	return bc_confirm(
		BCS_HAZARD_REPLACE_KEYS, true,
		"this leaves %s with only keys that need a token, so if that breaks or an "
		"update changes the PCRs, the data is lost for ever",
		volume->device->path);
}

int bc_close_new_file(struct bc_device *file, int err)
{
	if (file && err)
		bc_device_unlink(file);
	bc_device_close(file);
	return err;
}

int bc_take_enrolment(struct bc_enrolment *enrolment, const struct bcs_enrol_params *params,
		      struct bcs_key *source, bool may_generate)
{
	struct bcs_enrol_params ours;
	int err = bc_params_take(&ours, params);

	*enrolment = (struct bc_enrolment){ 0 };
	if (!err && ours.generate && !may_generate)
		return bc_fail(-EINVAL, "only {bcs_add_key()} can {generate} a key");
	return err ?: bc_enrolment_init(enrolment, &ours, source);
}
