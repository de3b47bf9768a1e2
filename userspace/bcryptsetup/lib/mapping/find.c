// SPDX-License-Identifier: GPL-2.0-or-later
/* From what the user calls an open volume to its mapping. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/mapper_names.h"
#include "lib/device/sysfs.h"
#include "lib/mapping/backends.h"

/* What udev takes in a device's name without escaping it. */
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789#+-.:=@_"

struct listing {
	const struct bc_backend *backend;
	int (*visit)(const struct bc_mapping *mapping, void *context);
	void *context;
};

struct search {
	bool (*matches)(const struct bc_mapping *mapping, const void *wanted);
	const void *wanted;
	struct bc_mapping *found;
};

static bool is_name(const char *name)
{
	return name[0] && name[0] != '.' && name[0] != '-' && strlen(name) < BC_NAME_MAX &&
	       !name[strspn(name, NAME_CHARACTERS)] && strcmp(name, "control") != 0;
}

int bc_backend_find(const struct bc_backend *backend, const char *name, struct bc_mapping *mapping)
{
	*mapping = (struct bc_mapping){ .backend = backend };
	return bc_text_copy(mapping->name, sizeof(mapping->name), name) ?
		       backend->find(name, mapping) :
		       -ENODEV;
}

static int find_by_name(const char *name, struct bc_mapping *mapping)
{
	int err = -ENODEV;

	for (size_t i = 0; err == -ENODEV && is_name(name) && bc_backends[i]; i++)
		err = bc_backend_find(bc_backends[i], name, mapping);
	return err;
}

int bc_mapping_check_spelling(const char *name)
{
	if (!is_name(name))
		return bc_fail(
			-EINVAL,
			"\"%s\" cannot name a volume; use up to %d letters, digits and #+-.:=@_",
			name, BC_NAME_MAX - 1);
	if (bc_text_after(name, BC_INNER_PREFIX))
		return bc_fail(-EINVAL, "names that start with %s are reserved; choose another",
			       BC_INNER_PREFIX);
	return 0;
}

int bc_mapping_check_name(const char *name)
{
	struct bc_mapping mapping;

	if (bc_mapping_check_spelling(name))
		return -EINVAL;
	if (!find_by_name(name, &mapping))
		return bc_fail(-EBUSY, "the name %s is in use for %s; close that or choose another",
			       name, mapping.device);
	if (geteuid() == 0 && bc_mapper_is_taken(name))
		return bc_fail(-EBUSY,
			       "the name %s is in use: " BC_MAPPER "/%s exists; choose another",
			       name, name);
	return 0;
}

static int visit_name(const char *name, void *context)
{
	const struct listing *listing = context;
	struct bc_mapping mapping;
	int err = bc_backend_find(listing->backend, name, &mapping);

	if (err)
		return err == -ENODEV ? 0 : err;
	return listing->visit(&mapping, listing->context);
}

int bc_mapping_each(int (*visit)(const struct bc_mapping *mapping, void *context), void *context)
{
	int result = 0;

	for (size_t i = 0; !result && bc_backends[i]; i++)
		result = bc_backends[i]->names(visit_name,
					       &(struct listing){ bc_backends[i], visit, context });
	return result;
}

static int take_match(const struct bc_mapping *mapping, void *context)
{
	struct search *search = context;

	if (!search->matches(mapping, search->wanted))
		return 0;
	*search->found = *mapping;
	return 1;
}

static int find_match(bool (*matches)(const struct bc_mapping *mapping, const void *wanted),
		      const void *wanted, struct bc_mapping *mapping)
{
	int result = bc_mapping_each(take_match, &(struct search){ matches, wanted, mapping });

	return result > 0 ? 0 : result ? result : -ENODEV;
}

int bc_mapping_refresh(struct bc_mapping *mapping)
{
	struct bc_mapping now;
	int err = bc_backend_find(mapping->backend, mapping->name, &now);

	if (err == -ENODEV || (!err && (strcmp(now.instance, mapping->instance) != 0 ||
					(!now.instance[0] && now.devno != mapping->devno))))
		return bc_fail(-ENODEV, "%s was closed meanwhile; look at it again", mapping->name);
	if (!err)
		*mapping = now;
	return err;
}

static bool is_inactive_at(const struct bc_mapping *mapping, const void *devno)
{
	return mapping->devno == *(const dev_t *)devno && mapping->state != BC_MAPPING_ACTIVE;
}

bool bc_mapping_is_asleep(dev_t devno)
{
	struct bc_mapping mapping;
	uint64_t suspended;

	return (bc_sysfs_number(devno, "dm/suspended", &suspended) && suspended) ||
	       !find_match(is_inactive_at, &devno, &mapping);
}

static bool has_uuid(const struct bc_mapping *mapping, const void *uuid)
{
	return mapping->layout.uuid[0] && !strcasecmp(mapping->layout.uuid, uuid);
}

static bool is_twin(const struct bc_mapping *mapping, const void *wanted)
{
	const struct bc_mapping *first = wanted;

	return has_uuid(mapping, first->layout.uuid) && strcmp(mapping->name, first->name) != 0;
}

static int find_by_uuid(const char *uuid, struct bc_mapping *mapping)
{
	int err = find_match(has_uuid, uuid, mapping);
	struct bc_mapping twin;

	if (!err && !find_match(is_twin, mapping, &twin))
		return bc_fail(-EINVAL, "UUID=%s fits both %s and %s; give one of those names",
			       uuid, mapping->name, twin.name);
	return err;
}

static bool has_path(const struct bc_mapping *mapping, const void *path)
{
	return !strcmp(mapping->path, path);
}

static bool has_cleartext_at(const struct bc_mapping *mapping, const void *wanted)
{
	const struct stat *st = wanted;

	return S_ISBLK(st->st_mode) && mapping->devno == st->st_rdev;
}

static bool has_data_on(const struct bc_mapping *mapping, const void *wanted)
{
	const struct bc_device *device = wanted;

	return (mapping->device_devno == device->devno && mapping->device_inode == device->inode) ||
	       (device->is_block && mapping->loop == device->devno);
}

int bc_mapping_find_on(const struct bc_device *device, struct bc_mapping *mapping)
{
	int err = find_match(has_data_on, device, mapping);

	return err == -ENODEV ? bc_fail(err, "%s is not open", device->path) : err;
}

static int find_by_path(const char *path, struct bc_mapping *mapping)
{
	int err = find_match(has_path, path, mapping);
	struct bc_device device;
	struct stat st;

	if (err != -ENODEV || stat(path, &st))
		return err;
	err = find_match(has_cleartext_at, &st, mapping);
	if (err != -ENODEV)
		return err;
	device = (struct bc_device){
		.is_block = S_ISBLK(st.st_mode),
		.devno = S_ISBLK(st.st_mode) ? st.st_rdev : st.st_dev,
		.inode = S_ISBLK(st.st_mode) ? 0 : st.st_ino,
	};
	return find_match(has_data_on, &device, mapping);
}

/* Records the message if @devno is a device-mapper device. None of ours was found. */
static bool name_its_maker(dev_t devno, void *context)
{
	char name[BC_NAME_MAX + 1], uuid[BC_NAME_MAX + 2] = "";
	const char *module = NULL;

	(void)context;
	if (!bc_sysfs_text(devno, "dm/name", name, sizeof(name)))
		return false;
	bc_sysfs_text(devno, "dm/uuid", uuid, sizeof(uuid));
	for (size_t i = 0; !module && bc_backends[i]; i++)
		module = bc_backends[i]->module_of ? bc_backends[i]->module_of(name) : NULL;
	if (bc_text_after(uuid, "CRYPT-"))
		bc_error_set(
			"%s was opened by cryptsetup, not by bcryptsetup%s%s; use cryptsetup on it",
			name, module ? ", and is served by " : "", module ?: "");
	else
		bc_error_set(
			"%s was opened by another tool%s, not by bcryptsetup; see `dmsetup info %s`",
			name, bc_text_after(uuid, "LVM-") ? " (LVM)" : "", name);
	return true;
}

bool bc_mapping_is_foreign(const char *name)
{
	const char *bare_name = bc_text_after(name, BC_MAPPER "/") ?: name;
	char path[PATH_MAX];
	struct stat st;

	if (is_name(bare_name) && bc_text_format(path, sizeof(path), BC_MAPPER "/%s", bare_name) &&
	    bc_mapper_is_taken(bare_name) && !stat(path, &st))
		return S_ISBLK(st.st_mode) && name_its_maker(st.st_rdev, NULL);
	return !stat(name, &st) && S_ISBLK(st.st_mode) &&
	       bc_sysfs_find(st.st_rdev, "holders", name_its_maker, NULL);
}

int bc_mapping_find(const char *name, struct bc_mapping *mapping)
{
	const char *uuid = bc_text_after(name, "UUID=");
	const char *bare_name = bc_text_after(name, "/dev/mapper/") ?: name;
	int err = find_by_name(bare_name, mapping);
	char path[PATH_MAX];

	if (err == -ENODEV)
		err = uuid ? find_by_uuid(uuid, mapping) : find_by_path(name, mapping);
	bc_text_format(path, sizeof(path), "/dev/mapper/%s", bare_name);
	if (err == -ENODEV && geteuid() != 0 && is_name(bare_name) && !access(path, F_OK))
		return bc_fail(-EPERM, "%s belongs to root; run as root", path);
	if (err == -ENODEV && (geteuid() != 0 || !bc_mapping_is_foreign(name)))
		return bc_fail(err, "%s is not open%s; {bcs_list()} shows what is", name,
			       geteuid() ? ", unless by another user" : "");
	return err;
}
