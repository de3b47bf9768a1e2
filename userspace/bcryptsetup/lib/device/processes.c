// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/device/processes.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/text.h"
#include "lib/device/mounts.h"

struct search {
	dev_t devno;
	bool indirect; /* only mounts that report a number of their own count */
	const char *path;
	const char *name; /* the only programs that count, or NULL */
	char words[PATH_MAX + 64]; /* what comes before the process */
};

static void read_command_name(long pid, char *name, int size)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%ld/comm", pid);
	file = fopen(path, "re");
	if (!file || !fgets(name, size, file))
		bc_text_copy(name, size, "?");
	name[strcspn(name, "\n")] = '\0';
	if (file)
		fclose(file);
}

/* Threads may have names of their own. */
static long process_of(long thread)
{
	char line[128];
	FILE *file;

	snprintf(line, sizeof(line), "/proc/%ld/status", thread);
	file = fopen(line, "re");
	if (!file)
		return thread;
	while (fgets(line, sizeof(line), file))
		if (bc_text_after(line, "Tgid:"))
			thread = strtol(line + strlen("Tgid:"), NULL, 10);
	fclose(file);
	return thread;
}

bool bc_process_is_named(long pid, const char *name)
{
	char found[32];

	read_command_name(process_of(pid), found, sizeof(found));
	return bc_text_is_choice(name, found);
}

static bool find(const char *pattern, bool (*fits)(const char *entry, struct search *search),
		 struct search *search, char *text, size_t size)
{
	bool found = false;
	glob_t entries;

	if (glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &entries))
		return false;
	for (size_t i = 0; !found && i < entries.gl_pathc; i++) {
		long pid = strtol(entries.gl_pathv[i] + strlen("/proc/"), NULL, 10);
		char name[32];

		if (pid == getpid() || !fits(entries.gl_pathv[i], search) ||
		    (search->name && !bc_process_is_named(pid, search->name)))
			continue;
		read_command_name(pid, name, sizeof(name));
		found = bc_text_format(text, size, "%s process %ld (%s)", search->words, pid, name);
	}
	globfree(&entries);
	return found;
}

/* By the link's text: stat() on just any open file could hang on a dead network or FUSE mount. */
static bool leads_under(const char *link, const char *path)
{
	char target[PATH_MAX] = "";

	return readlink(link, target, sizeof(target) - 1) > 0 && bc_path_is_under(target, path);
}

static bool leads_to_device(const char *link, struct search *search)
{
	struct stat st;

	return leads_under(link, "/dev") && !stat(link, &st) && S_ISBLK(st.st_mode) &&
	       st.st_rdev == search->devno;
}

bool bc_process_with_device(dev_t devno, char *text, size_t size)
{
	return find("/proc/[0-9]*/fd/*", leads_to_device,
		    &(struct search){ .devno = devno, .words = "open in" }, text, size);
}

static bool leads_to_path(const char *link, struct search *search)
{
	return leads_under(link, search->path);
}

bool bc_process_with_path(const char *path, char *text, size_t size)
{
	return find("/proc/[0-9]*/{fd/*,cw[d],ex[e]}", leads_to_path,
		    &(struct search){ .path = path, .words = "open in" }, text, size);
}

bool bc_process_named_has(const char *name, const char *path)
{
	char text[128];

	return find("/proc/[0-9]*/fd/*", leads_to_path,
		    &(struct search){ .path = path, .name = name }, text, sizeof(text));
}

static bool note_mount(const struct bc_mounted *mount, void *context)
{
	struct search *search = context;

	return (!search->indirect || !major(mount->devno)) &&
	       bc_mounts_is_of(mount, search->devno) &&
	       bc_text_format(search->words, sizeof(search->words),
			      "mounted at %s in the mount namespace of", mount->directory);
}

static bool lists_mount(const char *table, struct search *search)
{
	return bc_mounts_find_in(table, note_mount, search);
}

bool bc_process_with_mount(dev_t devno, char *text, size_t size)
{
	return find("/proc/[0-9]*/mountinfo", lists_mount, &(struct search){ .devno = devno }, text,
		    size);
}

bool bc_process_with_indirect_mount(dev_t devno, char *text, size_t size)
{
	return find("/proc/[0-9]*/mountinfo", lists_mount,
		    &(struct search){ .devno = devno, .indirect = true }, text, size);
}
