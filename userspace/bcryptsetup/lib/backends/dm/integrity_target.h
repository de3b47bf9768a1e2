/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The dm-integrity layer, which libcryptsetup formats and starts. */
#ifndef BC_BACKENDS_DM_INTEGRITY_TARGET_H
#define BC_BACKENDS_DM_INTEGRITY_TARGET_H

#include "lib/cipher/layout.h"

#define BC_INTEGRITY_ALGORITHM "hmac-sha256"
#define BC_INTEGRITY_TAG_SIZE 32

enum bc_integrity_use {
	BC_INTEGRITY_TO_READ,
	BC_INTEGRITY_TO_WRITE,
	BC_INTEGRITY_TO_FORMAT, /* anew, and with no journal: there is nothing to lose yet */
};

/* Map @name over the whole block device @area. -EBADMSG if its superblock is not as we made it. */
int bc_integrity_target_create(const char *name, const char *area, const struct bc_layout *layout,
			       enum bc_integrity_use use);

#endif
