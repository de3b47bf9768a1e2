/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an exFAT file system may hold that makes its drivers lose or falsify data. */
#ifndef BC_MOUNT_EXFAT_SURVEY_H
#define BC_MOUNT_EXFAT_SURVEY_H

#include "base/util.h"

#define BC_EXFAT_NAME_SIZE (255 * 3 + 1)

/* Whether the one at @path is marked as not unmounted cleanly. */
int bc_exfat_is_dirty(const char *path, bool *dirty);

/*
 * The @name of a file whose end was reserved but never written (its ValidDataLength is less than
 * its length), or else "". That end must read as zeros. -EBADMSG if the folders are damaged.
 */
int bc_exfat_find_unwritten(const char *path, char name[BC_EXFAT_NAME_SIZE]);

#endif
