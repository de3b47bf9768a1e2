// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mapping/backends.h"

const struct bc_backend *const bc_backends[] = {
#ifndef BC_PORTABLE
	&bc_backend_bcrypt,
	&bc_backend_crypt,
#endif
	&bc_backend_fuse,
	NULL,
};
