// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/device/mapper_names.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "lib/device/sysfs.h"

#define NOWHERE "/dev/null/disconnected"

struct path {
	char text[sizeof(BC_MAPPER) + NAME_MAX + 2];
};

static struct path path_of(const char *prefix, const char *name)
{
	struct path path;

	bc_text_format(path.text, sizeof(path.text), BC_MAPPER "/%s%s", prefix, name);
	return path;
}

static bool links_to(const char *name, const char *target)
{
	char found[PATH_MAX] = "";

	return readlink(path_of("", name).text, found, sizeof(found) - 1) > 0 &&
	       !strcmp(found, target);
}

static bool links_to_loop(const char *name, dev_t loop)
{
	char target[PATH_MAX];

	return bc_sysfs_path(loop, target, sizeof(target)) && links_to(name, target);
}

static bool is_stale_node(const char *name)
{
	char present[NAME_MAX + 1];
	struct stat st;

	if (lstat(path_of("", name).text, &st) || !S_ISBLK(st.st_mode) || !bc_sysfs_is_mounted())
		return false;
	if (bc_sysfs_text(st.st_rdev, "dm/name", present, sizeof(present)))
		return strcmp(present, name) != 0;
	return !bc_sysfs_text(st.st_rdev, "dev", present, sizeof(present));
}

bool bc_mapper_is_taken(const char *name)
{
	return !access(path_of("", name).text, F_OK) && !is_stale_node(name);
}

bool bc_mapper_is_node(const char *name)
{
	struct stat st;

	return !lstat(path_of("", name).text, &st) && S_ISBLK(st.st_mode);
}

void bc_mapper_tidy(const char *name)
{
	if (is_stale_node(name))
		unlink(path_of("", name).text);
}

int bc_mapper_link(const char *name, dev_t loop)
{
	char target[PATH_MAX];

	if (is_stale_node(name) || links_to(name, NOWHERE))
		unlink(path_of("", name).text);
	errno = ENODEV;
	if (!bc_sysfs_path(loop, target, sizeof(target)) ||
	    (mkdir(BC_MAPPER, 0755) && errno != EEXIST))
		return -1;
	return symlink(target, path_of("", name).text);
}

void bc_mapper_unlink(const char *name, dev_t loop)
{
	if (links_to_loop(name, loop) || links_to(name, NOWHERE))
		unlink(path_of("", name).text);
}

void bc_mapper_break(const char *name, dev_t loop)
{
	if (!links_to_loop(name, loop))
		return;
	/* No volume's name starts with a dot. */
	unlink(path_of(".", name).text);
	if (symlink(NOWHERE, path_of(".", name).text) ||
	    rename(path_of(".", name).text, path_of("", name).text))
		unlink(path_of("", name).text);
}

void bc_mapper_disown(dev_t devno)
{
	DIR *dir = opendir(BC_MAPPER);
	const struct dirent *entry;
	struct stat st;

	if (!dir)
		return;
	while ((entry = readdir(dir))) {
		if (lstat(path_of("", entry->d_name).text, &st))
			continue;
		if (S_ISLNK(st.st_mode))
			bc_mapper_break(entry->d_name, devno);
		else if (st.st_rdev == devno)
			bc_mapper_tidy(entry->d_name);
	}
	closedir(dir);
}
