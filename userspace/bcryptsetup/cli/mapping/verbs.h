/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BC_CLI_MAPPING_VERBS_H
#define BC_CLI_MAPPING_VERBS_H

#include "cli/verb.h"

extern const struct cli_verb verb_open, verb_close, verb_mount, verb_umount, verb_status, verb_list;
extern const struct cli_verb verb_suspend, verb_resume, verb_swap, verb_benchmark;
extern const struct cli_verb verb_watch, verb_serve;

#endif
