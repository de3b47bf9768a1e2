/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Files that a line of bcrypttab names as FILE:DEVICE. Each is copied to memory that is never
 * swapped, so the device is mounted only for a moment, and not while somebody types. Neither mount
 * has a mount point: no other process sees it, and it goes with our descriptor, however we end.
 */
#ifndef BC_BOOT_COPY_FILES_H
#define BC_BOOT_COPY_FILES_H

#include "lib/boot/tab.h"

/* All zero is the empty state. */
struct bc_copies {
	int folder; /* valid once @count is not 0 */
	size_t count;
	char *paths[BC_TAB_FILES_MAX];
};

/*
 * If *@file is on a device, points it at a copy, which only this process can open. The copy is
 * named after @volume and @role, since prompts and messages show its path. Takes a NULL *@file.
 */
int bc_copies_fetch(struct bc_copies *copies, const char **file, const char *volume,
		    const char *role);
void bc_copies_drop(struct bc_copies *copies);

#endif
