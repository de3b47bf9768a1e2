/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The person at the keyboard, who should own a new file system or the files of one with no owners. */
#ifndef BC_MOUNT_OWNER_H
#define BC_MOUNT_OWNER_H

#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

struct bc_owner {
	unsigned int user, group;
};

static inline struct bc_owner bc_owner_invoking(void)
{
	uint64_t user, group;

	if (geteuid() == 0 && !bc_parse_number(getenv("SUDO_UID") ?: "", &user) &&
	    !bc_parse_number(getenv("SUDO_GID") ?: "", &group))
		return (struct bc_owner){ user, group };
	return (struct bc_owner){ geteuid(), getegid() };
}

#endif
