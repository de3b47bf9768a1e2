/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The private folders in which a user's open volumes are kept. */
#ifndef BC_BACKENDS_FUSE_RUNTIME_FOLDER_H
#define BC_BACKENDS_FUSE_RUNTIME_FOLDER_H

#include <limits.h>

/* Where a new volume goes. Made if need be. */
int bc_fuse_folder_make(char path[PATH_MAX]);

/*
 * Each that exists, until @visit returns nonzero. There may be several, since a login shell and a
 * cron job do not share their environment.
 */
int bc_fuse_folder_each(int (*visit)(const char *folder, void *context), void *context);

#endif
