// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/verb.h"

#include <string.h>

extern const struct cli_verb verb_open, verb_close, verb_mount, verb_umount, verb_status, verb_list,
	verb_suspend, verb_resume, verb_refresh, verb_swap, verb_benchmark, verb_watch, verb_serve;
extern const struct cli_verb verb_format, verb_dump, verb_uuid, verb_config, verb_probe,
	verb_add_key, verb_change_key, verb_remove_key, verb_kill_slot, verb_list_keys, verb_erase,
	verb_destroy, verb_check, verb_repair, verb_header_backup, verb_header_restore, verb_resize,
	verb_prepare_stick;
extern const struct cli_verb verb_export, verb_import, verb_adopt, verb_to_luks;
extern const struct cli_verb verb_encrypt, verb_reencrypt, verb_decrypt, verb_convert;
extern const struct cli_verb verb_attach, verb_detach, verb_check_tab, verb_accelerate;

#define VERBS(...) ((const struct cli_verb *const[]){ __VA_ARGS__, NULL })

const struct cli_family cli_families[] = {
	{ "Using a volume", VERBS(&verb_open, &verb_close, &verb_mount, &verb_umount, &verb_status,
				  &verb_list, &verb_suspend, &verb_resume, &verb_refresh,
				  &verb_swap, &verb_benchmark, &verb_watch, &verb_serve) },
	{ "Volumes, keys and headers",
	  VERBS(&verb_format, &verb_prepare_stick, &verb_dump, &verb_uuid, &verb_config,
		&verb_probe, &verb_add_key, &verb_change_key, &verb_remove_key, &verb_kill_slot,
		&verb_list_keys, &verb_erase, &verb_destroy, &verb_check, &verb_repair,
		&verb_header_backup, &verb_header_restore, &verb_resize) },
	{ "Moving data and converting headers",
	  VERBS(&verb_export, &verb_import, &verb_adopt, &verb_to_luks) },
	{ "Converting in place",
	  VERBS(&verb_encrypt, &verb_reencrypt, &verb_decrypt, &verb_convert) },
#ifndef BC_PORTABLE
	{ "The boot, and volumes in /etc/bcrypttab",
	  VERBS(&verb_attach, &verb_detach, &verb_check_tab, &verb_accelerate) },
#endif
	{ NULL, NULL },
};

struct cli_option *const cli_common_options[] = {
	&opt_batch, &opt_verbose, &opt_json, &opt_debug, &opt_help, &opt_version, NULL,
};

const struct cli_verb *cli_verb_at(size_t index)
{
	for (const struct cli_family *family = cli_families; family->title; family++)
		for (const struct cli_verb *const *verb = family->verbs; *verb; verb++)
			if (index-- == 0)
				return *verb;
	return NULL;
}

const struct cli_verb *cli_verb_find(const char *name)
{
	const struct cli_verb *verb;

	for (size_t i = 0; (verb = cli_verb_at(i)); i++)
		if (!strcmp(name, verb->name) || (verb->alias && !strcmp(name, verb->alias)))
			break;
	return verb;
}
