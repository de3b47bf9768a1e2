// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/device/mounts.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "lib/base/text.h"
#include "lib/device/sysfs.h"

struct file_search {
	const char *path;
	size_t depth;
	char source[PATH_MAX];
};

/* Cut off the next field, and undo the kernel's escapes, such as \040 for a space. */
static const char *take_field(char **rest)
{
	char *field = strsep(rest, " \t\n"), *out = field;

	if (!field)
		return "";
	for (const char *in = field; *in; in++) {
		if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return field;
}

/* ID, parent, device, root, directory, options, any number of tags, "-", type, source, options. */
bool bc_mounts_parse(char *line, struct bc_mounted *mount)
{
	const char *fields[5];

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = take_field(&line);
	while (line && strcmp(take_field(&line), "-") != 0)
		continue;
	take_field(&line);
	mount->source = take_field(&line);
	mount->directory = fields[4];
	return bc_parse_devno(fields[2], &mount->devno);
}

bool bc_swaps_parse(char *line, struct bc_mounted *area)
{
	*area = (struct bc_mounted){ .source = take_field(&line) };
	return area->source[0] == '/';
}

static bool find(const char *table, bool (*parse)(char *line, struct bc_mounted *entry),
		 bool (*visit)(const struct bc_mounted *entry, void *context), void *context)
{
	FILE *file = fopen(table, "re");
	struct bc_mounted entry;
	bool found = false;
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return false;
	while (!found && getline(&line, &size, file) > 0)
		found = parse(line, &entry) && visit(&entry, context);
	free(line);
	fclose(file);
	return found;
}

bool bc_mounts_find(bool (*visit)(const struct bc_mounted *mount, void *context), void *context)
{
	return find("/proc/self/mountinfo", bc_mounts_parse, visit, context);
}

bool bc_swaps_find(bool (*visit)(const struct bc_mounted *area, void *context), void *context)
{
	return find("/proc/swaps", bc_swaps_parse, visit, context);
}

dev_t bc_mounts_source_device(const struct bc_mounted *mount)
{
	struct stat st;
	/* stat() on just any source could hang on a dead network or FUSE mount. */
	bool found = bc_text_after(mount->source, "/dev/") && !stat(mount->source, &st);

	return found && S_ISBLK(st.st_mode) ? st.st_rdev : 0;
}

static bool note_mount_above(const struct bc_mounted *mount, void *context)
{
	struct file_search *search = context;
	const char *rest = bc_text_after(search->path, mount->directory);
	size_t depth = strlen(mount->directory);

	if (rest && (!rest[0] || rest[0] == '/' || depth == 1) && depth >= search->depth) {
		search->depth = depth;
		bc_text_copy(search->source, sizeof(search->source), mount->source);
	}
	return false;
}

dev_t bc_mounts_device_of(const char *path, dev_t devno)
{
	struct file_search search = { .path = path };
	struct stat st;
	dev_t device;

	if (major(devno))
		return devno;
	bc_mounts_find(note_mount_above, &search);
	device = bc_mounts_source_device(&(struct bc_mounted){ .source = search.source });
	/* The path may lead elsewhere by now: under a later mount, for one. */
	return device && !stat(path, &st) && st.st_dev == devno ? device : devno;
}
