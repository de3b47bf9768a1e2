// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/tab_paths.h"

#include <string.h>

#include <blkid.h>

#include "base/text.h"

static const struct {
	const char *prefix, *udev_folder;
} tags[] = {
	{ "UUID=", "by-uuid" },
	{ "LABEL=", "by-label" },
	{ "PARTUUID=", "by-partuuid" },
	{ "PARTLABEL=", "by-partlabel" },
};

bool bc_tab_is_node(const char *path)
{
	return bc_text_after(path, "/dev/") && !bc_text_after(path, "/dev/shm/");
}

void bc_tab_device_path(const char *device, char path[PATH_MAX])
{
	char encoded[4 * BC_TAB_FIELD_MAX + 8];

	bc_text_copy(path, PATH_MAX, device);
	for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
		const char *value = bc_text_after(device, tags[i].prefix);

		if (value && !blkid_encode_string(value, encoded, sizeof(encoded)))
			bc_text_format(path, PATH_MAX, "/dev/disk/%s/%s", tags[i].udev_folder,
				       encoded);
	}
}

static bool names_device(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(tags); i++)
		if (bc_text_after(text, tags[i].prefix))
			return true;
	return bc_tab_is_node(text);
}

/*
 * systemd looks only after the last colon. Going further back gives the same where that is a device,
 * and also finds one that has colons itself, as in /dev/disk/by-id/usb-Stick-0:0-part1.
 */
bool bc_tab_place_parse(struct bc_tab_place *place, const char *text)
{
	place->device = NULL;
	bc_text_copy(place->file, sizeof(place->file), text ?: "");
	for (size_t at = strlen(place->file); at-- && !place->device;) {
		if (place->file[at] == ':' && names_device(place->file + at + 1)) {
			place->file[at] = '\0';
			place->device = text + at + 1;
		}
	}
	return place->device;
}
