// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/fuse/runtime_folder.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

#define FOLDER "/bcryptsetup"
/* The last resort. Anyone could take a fixed name here first, so its name has a random ending. */
#define TEMPORARY "/tmp/bcryptsetup-%u."

static bool is_ours(const char *path, mode_t forbidden)
{
	struct stat st;

	return !lstat(path, &st) && S_ISDIR(st.st_mode) && st.st_uid == geteuid() &&
	       !(st.st_mode & forbidden);
}

static bool is_private(const char *path)
{
	return is_ours(path, S_IRWXG | S_IRWXO);
}

static bool folder_in(const char *parent, char path[PATH_MAX])
{
	char real[PATH_MAX];

	return parent && parent[0] == '/' && realpath(parent, real) &&
	       is_ours(real, S_IWGRP | S_IWOTH) &&
	       bc_text_format(path, PATH_MAX - 2 * NAME_MAX, "%s" FOLDER, real);
}

/* Those with a fixed name, best first. Returns how many. */
static int runtime_folders(char paths[2][PATH_MAX])
{
	char standard[32];
	int count;

	if (geteuid() == 0)
		return bc_text_copy(paths[0], PATH_MAX, "/run" FOLDER);
	count = folder_in(secure_getenv("XDG_RUNTIME_DIR"), paths[0]);
	bc_text_format(standard, sizeof(standard), "/run/user/%u", geteuid());
	if (folder_in(standard, paths[count]) && (!count || strcmp(paths[0], paths[1]) != 0))
		count++;
	return count;
}

static int each_temporary(int (*visit)(const char *folder, void *context), void *context)
{
	char pattern[64], real[PATH_MAX];
	int result = 0;
	glob_t found;

	bc_text_format(pattern, sizeof(pattern), TEMPORARY "??????", geteuid());
	if (glob(pattern, 0, NULL, &found))
		return 0;
	for (size_t i = 0; !result && i < found.gl_pathc; i++)
		if (is_private(found.gl_pathv[i]) && realpath(found.gl_pathv[i], real))
			result = visit(real, context);
	globfree(&found);
	return result;
}

int bc_fuse_folder_each(int (*visit)(const char *folder, void *context), void *context)
{
	char paths[2][PATH_MAX];
	int count = runtime_folders(paths), result = 0;

	for (int i = 0; !result && i < count; i++)
		if (is_private(paths[i]))
			result = visit(paths[i], context);
	return result ?: each_temporary(visit, context);
}

static int take(const char *folder, void *path)
{
	return bc_text_copy(path, PATH_MAX, folder);
}

int bc_fuse_folder_make(char path[PATH_MAX])
{
	char paths[2][PATH_MAX];
	int count = runtime_folders(paths);

	for (int i = 0; i < count; i++)
		if ((!mkdir(paths[i], 0700) || errno == EEXIST) && is_private(paths[i]) &&
		    take(paths[i], path))
			return 0;
	if (each_temporary(take, path))
		return 0;
	bc_text_format(paths[0], PATH_MAX, TEMPORARY "XXXXXX", geteuid());
	if (!mkdtemp(paths[0]) || !realpath(paths[0], path))
		return bc_fail(-EIO,
			       "cannot make a private folder in /tmp (%s); set XDG_RUNTIME_DIR",
			       strerror(errno));
	return 0;
}
