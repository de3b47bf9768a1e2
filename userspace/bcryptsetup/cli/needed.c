// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/needed.h"

#include <limits.h>

#include "cli/verb.h"
#include "cli/volume/unlock.h"
#include "lib/base/process.h"

const struct cli_option *cli_key_option_find(bool (*fits)(const char *path, const void *context),
					     const void *context)
{
	struct cli_option *const *option =
		CLI_OPTIONS(&opt_key_file, &opt_factor_file, &opt_share_file, &opt_volume_key_file);
	char program[PATH_MAX];

	for (; *option; option++)
		for (unsigned int n = 0; n < (*option)->given; n++)
			if (fits((*option)->texts ? (*option)->texts[n] : (*option)->text, context))
				return *option;
	if (opt_key_command.given &&
	    bc_process_find(opt_key_command.text, program, sizeof(program)) &&
	    fits(program, context))
		return &opt_key_command;
	return NULL;
}
