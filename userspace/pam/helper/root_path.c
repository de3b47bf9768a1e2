// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The library and mount(8) go by paths, as root. A user who could change one could have us open any
 * disk, or mount their files over /etc. realpath() would not show whose links it passed through.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "helper.h"

#define LINKS_MAX 40

static char reason[LOGIN_LINE_MAX];

static const char *fail(const char *path, const char *cause)
{
	snprintf(reason, sizeof(reason), "%.500s: %s", path, cause);
	return reason;
}

/* From the folder @path, which is empty for the root, to its entry of that name. */
static const char *step(char path[PATH_MAX], const char *name, size_t length)
{
	const char *folder = path[0] ? path : "/";
	size_t used = strlen(path);
	struct stat st;

	if (stat(folder, &st))
		return fail(folder, strerror(errno));
	if (st.st_uid != 0 || (st.st_mode & (S_IWGRP | S_IWOTH)))
		return fail(folder, "others than root can change this folder; choose a place that "
				    "only root can");
	if (length == 2 && !memcmp(name, "..", 2))
		*(strrchr(path, '/') ?: path) = '\0';
	else if ((length != 1 || name[0] != '.') &&
		 snprintf(path + used, PATH_MAX - used, "/%.*s", (int)length, name) >=
			 (int)(PATH_MAX - used))
		return fail(path, strerror(ENAMETOOLONG));
	return NULL;
}

const char *login_root_path(const char *path, char resolved[PATH_MAX])
{
	char pending[PATH_MAX], target[PATH_MAX];
	const char *rest = path;
	int links = 0;

	resolved[0] = '\0';
	while (*(rest += strspn(rest, "/"))) {
		size_t length = strcspn(rest, "/");
		ssize_t size;

		if (step(resolved, rest, length))
			return reason;
		rest += length;
		size = readlink(resolved[0] ? resolved : "/", target, sizeof(target));
		if (size < 0 && errno == EINVAL)
			continue;
		if (size < 0)
			return fail(resolved, strerror(errno));
		if (++links > LINKS_MAX || size + strlen(rest) >= sizeof(target))
			return fail(path, strerror(ELOOP));
		memcpy(target + size, rest, strlen(rest) + 1);
		rest = memcpy(pending, target, strlen(target) + 1);
		*(rest[0] == '/' ? resolved : strrchr(resolved, '/')) = '\0';
	}
	return resolved[0] ? NULL : fail(path, "this is the root folder; choose another");
}
