// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/device.h"

#include "lib/lookup/lookup.h"

int cli_device_open(struct bc_device **device, const char *name, enum bc_device_access access)
{
	char path[PATH_MAX];

	*device = NULL;
	return bc_lookup(name, path) ?: bc_device_open(device, path, access);
}
