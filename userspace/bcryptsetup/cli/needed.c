// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/needed.h"

#include <limits.h>
#include <sys/stat.h>

#include "cli/verb.h"
#include "cli/volume/unlock.h"
#include "base/error.h"
#include "base/process.h"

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

static bool is_same_file(const char *path, const void *wanted)
{
	const struct bc_device *device = wanted;
	struct stat st;

	return !stat(path, &st) && st.st_dev == device->devno && st.st_ino == device->inode;
}

/* A key may lie in a part of a disk that the volume leaves alone, so only files are compared. */
int cli_check_no_key(const struct bc_device *device)
{
	const struct cli_option *option = cli_key_option_find(is_same_file, device);

	if (!option)
		return 0;
	return bc_fail(-EINVAL, "%s is the file of --%s, which this would destroy; name another",
		       device->path, option->name);
}
