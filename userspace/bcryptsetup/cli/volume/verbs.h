/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BC_CLI_VOLUME_VERBS_H
#define BC_CLI_VOLUME_VERBS_H

#include "cli/verb.h"

extern const struct cli_verb verb_format, verb_dump, verb_uuid, verb_config, verb_probe;
extern const struct cli_verb verb_add_key, verb_change_key, verb_remove_key, verb_kill_slot;
extern const struct cli_verb verb_list_keys, verb_erase, verb_destroy, verb_check, verb_repair;
extern const struct cli_verb verb_header_backup, verb_header_restore, verb_resize;

/* cryptsetup takes a key file as a last operand, too: gives @option that value, if there is one. */
static inline int cli_option_from_operand(struct cli_option *option, const char *operand)
{
	return operand ? cli_option_set(option, operand) : 0;
}

#endif
