/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a device holds in place of a volume of ours, in words. */
#ifndef BC_VOLUME_OTHER_CONTENT_H
#define BC_VOLUME_OTHER_CONTENT_H

#include "base/error.h"
#include "lib/device/signature.h"

/* The type that stands for a volume of ours, which libblkid does not know. */
#define BC_OUR_SIGNATURE "dm-bcrypt"

struct bc_content {
	char text[128]; /* to follow the device's name: "is a LUKS volume" */
	char advice[BC_MESSAGE_MAX / 2]; /* for someone who took it for a volume */
	bool recognised; /* by a signature */
};

struct bc_content bc_content_of(const struct bc_signature *signature);
/* Also where there is no signature. */
struct bc_content bc_content_find(struct bc_device *device);

/* The signature of whatever data at @offset would overwrite; its type is empty for none. */
int bc_content_at_risk(struct bc_device *device, uint64_t offset, struct bc_signature *signature);
/* Of a file with no band: whether it is neither blank nor of a header file's size. */
bool bc_content_is_no_header_file(struct bc_device *device);

#endif
