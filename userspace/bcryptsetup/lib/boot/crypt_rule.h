/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rule by which modprobe, asked for dm-crypt, loads our module under that name. */
#ifndef BC_BOOT_CRYPT_RULE_H
#define BC_BOOT_CRYPT_RULE_H

#include "base/util.h"

bool bc_crypt_rule_exists(void);
/* Both are atomic, and durable once they return. */
int bc_crypt_rule_write(void);
int bc_crypt_rule_remove(void);

/* Lines of modprobe's configuration that bear on the rule. Each is empty if there is none. */
struct bc_modprobe_lines {
	char rule[256]; /* ours, from any file */
	char rival[256]; /* someone else's `install`, `softdep` or `alias` for dm-crypt */
	char blacklist[256]; /* of our module */
	char stock_options[256]; /* for dm-crypt */
	char name_option[256]; /* sets our module's parameter `crypt` */
};

int bc_modprobe_lines_read(struct bc_modprobe_lines *lines);

#endif
