// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/boot/verbs.h"

static const struct cli_verb *const verbs[] = { &verb_attach, &verb_detach, &verb_check_tab,
						&verb_accelerate, NULL };

const struct cli_family cli_boot_family = { "The boot, and volumes in /etc/bcrypttab", verbs };
