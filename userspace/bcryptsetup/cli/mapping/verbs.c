// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/mapping/verbs.h"

static const struct cli_verb *const verbs[] = {
	&verb_open,  &verb_close,   &verb_mount,  &verb_umount, &verb_status,
	&verb_list,  &verb_suspend, &verb_resume, &verb_swap,	&verb_benchmark,
	&verb_watch, &verb_serve,   NULL,
};

const struct cli_family cli_mapping_family = { "Using a volume", verbs };
