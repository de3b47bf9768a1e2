/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a line of bcrypttab names a device, and a file that lies on one. No I/O. */
#ifndef BC_BOOT_TAB_PATHS_H
#define BC_BOOT_TAB_PATHS_H

#include <limits.h>

#include "base/util.h"

#define BC_TAB_FIELD_MAX 1000

/* Whether @path names a device, and not a file: it lies in /dev, but not in /dev/shm. */
bool bc_tab_is_node(const char *path);

/* The link that udev makes for a tag such as UUID=, or else @device itself. */
void bc_tab_device_path(const char *device, char path[PATH_MAX]);

struct bc_tab_place {
	char file[BC_TAB_FIELD_MAX + 1];
	const char *device; /* points into the text; NULL for a file in the system's own tree */
};

/* Splits FILE[:DEVICE], and tells whether there is a DEVICE. A NULL @text has none. */
bool bc_tab_place_parse(struct bc_tab_place *place, const char *text);

#endif
