/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How much of a device its file system takes, and how to make that less. */
#ifndef BC_DEVICE_FILE_SYSTEM_H
#define BC_DEVICE_FILE_SYSTEM_H

#include "base/error.h"
#include "lib/device/signature.h"

struct bc_file_system {
	struct bc_signature signature;
	uint64_t size; /* 0 if unknown */
	uint64_t member; /* which of its devices this is, where it can have several */
};

int bc_file_system_find(struct bc_device *device, struct bc_file_system *found);
/* In backquotes, the shell command that shrinks the one on @path to @size, a whole number of KiB; or "" if none does. */
struct bc_phrase bc_file_system_shrinker(const struct bc_file_system *found, const char *path,
					 uint64_t size);

#endif
