/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding a device by what is on it. */
#ifndef BC_LOOKUP_LOOKUP_H
#define BC_LOOKUP_LOOKUP_H

#include <limits.h>

#include "lib/device/device.h"

/*
 * The path for UUID=, LABEL=, PARTUUID= or PARTLABEL=; any other @name is a path already. Needs no
 * udev. Two volumes that both fit are an error, since writing to the wrong clone loses data.
 */
int bc_lookup(const char *name, char path[PATH_MAX]);

/* A partition of @disk that holds a volume of ours. Records no message worth showing. */
bool bc_lookup_partition(const struct bc_device *disk, char path[PATH_MAX]);

#endif
