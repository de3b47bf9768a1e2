/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BC_CLI_BOOT_VERBS_H
#define BC_CLI_BOOT_VERBS_H

#include "cli/verb.h"

extern const struct cli_verb verb_attach, verb_detach, verb_check_tab, verb_accelerate;

#endif
