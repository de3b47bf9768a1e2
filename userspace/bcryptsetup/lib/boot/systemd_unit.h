/* SPDX-License-Identifier: GPL-2.0-or-later */
/* systemd's unit for a line of bcrypttab, as text. */
#ifndef BC_BOOT_SYSTEMD_UNIT_H
#define BC_BOOT_SYSTEMD_UNIT_H

#include "lib/boot/tab.h"

#define BC_UNIT_NAME_MAX 256 /* with the NUL */

struct bc_unit_names {
	char service[BC_UNIT_NAME_MAX];
	char cleartext[BC_UNIT_NAME_MAX]; /* the device unit of /dev/mapper/NAME */
	char source[BC_UNIT_NAME_MAX]; /* empty for a file */
	char key[BC_UNIT_NAME_MAX]; /* of the device that the key is, or is on; or empty */
	char prepared[BC_UNIT_NAME_MAX]; /* the target that the cleartext's users wait for */
};

/* Fails if one is too long for systemd. */
int bc_unit_names(struct bc_unit_names *names, const struct bc_tab_entry *entry);

struct bc_unit_context {
	const char *program; /* the path of bcryptsetup */
	const char *tab;
	bool opened_early; /* by the initramfs, so the system may stand on it until the end */
};

void bc_unit_print(FILE *file, const struct bc_tab_entry *entry, const struct bc_unit_names *names,
		   const struct bc_unit_context *context);

#endif
