// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/verb.h"

#include <string.h>

const struct cli_family *const cli_families[] = {
	&cli_mapping_family,
	&cli_volume_family,
	&cli_transfer_family,
#ifndef BC_PORTABLE
	&cli_boot_family,
#endif
	NULL,
};

struct cli_option *const cli_common_options[] = {
	&opt_batch, &opt_verbose, &opt_help, &opt_version, NULL,
};

const struct cli_verb *cli_verb_at(size_t index)
{
	for (const struct cli_family *const *family = cli_families; *family; family++)
		for (const struct cli_verb *const *verb = (*family)->verbs; *verb; verb++)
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
