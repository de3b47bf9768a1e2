/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The FUSE programs through which an ordinary user mounts a file system. */
#ifndef BC_MOUNT_DRIVER_H
#define BC_MOUNT_DRIVER_H

#include "lib/mapping/mapping.h"

#define BC_MOUNT_OPTIONS_MAX 4096

/* Fails if none is installed. */
int bc_driver_check_any(void);

/*
 * Mount the file system of the @type that @mapping holds, with @options as for mount(8). Where no
 * driver can write it safely, that is read-only, with a warning.
 */
int bc_driver_mount(const struct bc_mapping *mapping, const char *type, const char *directory,
		    const char *options);

#endif
