/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The device of a line of bcrypttab, as udev and the kernel know it. */
#ifndef BC_BOOT_TAB_DEVICE_H
#define BC_BOOT_TAB_DEVICE_H

#include "lib/boot/tab.h"

/* Whether the initramfs opened a volume of this name in the present boot. */
bool bc_tab_opened_early(const char *name);

/* Whether the block device at @path is this entry's cleartext, or is stacked on it. */
bool bc_tab_is_under(const struct bc_tab_entry *entry, const char *path);

/* Fails if the block device at @path needs a volume of ours for which @tab has no good line. */
int bc_tab_check_covers(const struct bc_tab *tab, const char *path);

/* Fails for lock-on-sleep under the root, /usr or swap, as far as fstab and the mounts show. */
int bc_tab_check_sleep(const struct bc_tab_entry *entry);
/* That failure, for a volume that holds @what. */
int bc_tab_refuse_sleep(const struct bc_tab_entry *entry, const char *what);

#endif
