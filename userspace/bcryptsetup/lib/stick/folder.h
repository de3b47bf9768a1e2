/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The folder of a mounted stick, and whether a new file fits there. */
#ifndef BC_STICK_FOLDER_H
#define BC_STICK_FOLDER_H

#include <limits.h>

#include "base/util.h"

struct bc_stick_folder {
	char path[PATH_MAX]; /* as the user gave it */
	char type[32]; /* of its file system, or empty if unknown */
	int fd; /* or -1. Its lock keeps other preparations out. */
};

/* The folder that is to hold @file. Unless @forced, it must seem to be on a stick. */
int bc_stick_folder_open(struct bc_stick_folder *folder, const char *file, bool forced);
void bc_stick_folder_close(struct bc_stick_folder *folder);

/* Whether there is room for a volume's file of @file_size, and for @other_bytes besides. */
int bc_stick_folder_check_room(const struct bc_stick_folder *folder, uint64_t file_size,
			       uint64_t other_bytes);
/* All that was written is on the medium when this returns 0. */
int bc_stick_folder_flush(const struct bc_stick_folder *folder);

#endif
