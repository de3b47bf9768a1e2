// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/volume/verbs.h"

static const struct cli_verb *const verbs[] = {
	&verb_format,	      &verb_dump,	&verb_uuid,
	&verb_config,	      &verb_probe,	&verb_add_key,
	&verb_change_key,     &verb_remove_key, &verb_kill_slot,
	&verb_list_keys,      &verb_erase,	&verb_destroy,
	&verb_check,	      &verb_repair,	&verb_header_backup,
	&verb_header_restore, &verb_resize,	NULL,
};

const struct cli_family cli_volume_family = { "Volumes, keys and headers", verbs };
