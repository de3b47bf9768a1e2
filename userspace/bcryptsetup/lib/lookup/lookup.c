// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/lookup/lookup.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <blkid.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/signature.h"
#include "lib/device/stack.h"
#include "lib/device/sysfs.h"
#include "lib/mapping/mapping.h"
#include "lib/volume/volume.h"

enum tag {
	TAG_UUID,
	TAG_LABEL,
	TAG_PARTUUID,
	TAG_PARTLABEL,
	TAG_ANY
};

static const struct {
	const char *prefix, *udev_folder;
} tags[] = {
	[TAG_UUID] = { "UUID=", "by-uuid" },
	[TAG_LABEL] = { "LABEL=", "by-label" },
	[TAG_PARTUUID] = { "PARTUUID=", "by-partuuid" },
	[TAG_PARTLABEL] = { "PARTLABEL=", "by-partlabel" },
};

struct search {
	enum tag tag;
	const char *value;
	bool (*fits)(struct bc_device *device, const struct search *search);
	char paths[2][PATH_MAX];
	unsigned int count;
};

static bool has_value(const struct search *search, const char *uuid, const char *label)
{
	if (search->tag == TAG_UUID || search->tag == TAG_PARTUUID)
		return !strcasecmp(search->value, uuid);
	return search->tag == TAG_ANY || !strcmp(search->value, label);
}

static bool fits_our_header(struct bc_device *device, const struct search *search)
{
	struct bc_identity identity;

	return !bc_volume_identify(device, &identity) && identity.class == BC_HEADER_VALID &&
	       has_value(search, identity.uuid, identity.label);
}

static bool fits_signature(struct bc_device *device, const struct search *search)
{
	struct bc_signature found;

	if (bc_signature_find(device, &found))
		return false;
	if (search->tag == TAG_PARTUUID || search->tag == TAG_PARTLABEL)
		return has_value(search, found.partition_uuid, found.partition_label);
	return has_value(search, found.uuid, found.label);
}

static bool fits(dev_t devno, void *context)
{
	const struct search *search = context;
	struct bc_device *device;
	char path[PATH_MAX];
	bool found;

	if (!bc_sysfs_is_present(devno) || bc_stack_below(devno, bc_mapping_is_asleep) ||
	    !bc_sysfs_path(devno, path, sizeof(path)) ||
	    bc_device_open(&device, path, BC_DEVICE_READ))
		return false;
	found = search->fits(device, search);
	bc_device_close(device);
	return found;
}

static bool collect(dev_t devno, void *context)
{
	struct search *search = context;

	/* A mirror's leg or one path of several shows the volume too; the device on top is meant. */
	if (fits(devno, search) && !bc_sysfs_find(devno, "holders", fits, search))
		search->count += bc_sysfs_path(devno, search->paths[search->count], PATH_MAX);
	return search->count == ARRAY_SIZE(search->paths);
}

/* For a user who may not read the disks, so that the error is about permission. */
static bool find_udev_link(const struct search *search, char path[PATH_MAX])
{
	char encoded[NAME_MAX];

	return geteuid() != 0 && !blkid_encode_string(search->value, encoded, sizeof(encoded)) &&
	       bc_text_format(path, PATH_MAX, "/dev/disk/%s/%s", tags[search->tag].udev_folder,
			      encoded) &&
	       !access(path, F_OK);
}

/* Not blkid_evaluate_tag(), which would read locked volumes and wait for them. */
static int find_tag(const char *name, enum tag tag, const char *value, char path[PATH_MAX])
{
	struct search search = { .tag = tag, .value = value, .fits = fits_our_header };

	/* Ours first: the file system inside a volume often has the same label. */
	if (tag == TAG_UUID || tag == TAG_LABEL)
		bc_sysfs_find_any(collect, &search);
	search.fits = fits_signature;
	if (!search.count)
		bc_sysfs_find_any(collect, &search);
	if (search.count > 1)
		return bc_fail(-ENODEV, "%s fits both %s and %s; name one by its path", name,
			       search.paths[0], search.paths[1]);
	if (search.count ? bc_text_copy(path, PATH_MAX, search.paths[0]) :
			   find_udev_link(&search, path))
		return 0;
	return bc_fail(-ENODEV, "no device has %s; is it plugged in?", name);
}

int bc_lookup(const char *name, char path[PATH_MAX])
{
	for (enum tag tag = 0; tag < ARRAY_SIZE(tags); tag++) {
		char *value = NULL;
		int err;

		if (!bc_text_after(name, tags[tag].prefix))
			continue;
		if (blkid_parse_tag_string(name, NULL, &value) || !value[0])
			err = bc_fail(-EINVAL, "%s lacks a value or a closing quote", name);
		else
			err = find_tag(name, tag, value, path);
		free(value);
		return err;
	}
	return bc_text_copy(path, PATH_MAX, name) ? 0 : bc_fail(-ENODEV, "the path is too long");
}

bool bc_lookup_partition(const struct bc_device *disk, char path[PATH_MAX])
{
	struct search search = { .tag = TAG_ANY, .fits = fits_our_header };

	if (disk->is_block)
		bc_sysfs_find(disk->devno, ".", collect, &search);
	return search.count && bc_text_copy(path, PATH_MAX, search.paths[0]);
}
