// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/device/mounts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/text.h"
#include "lib/device/sysfs.h"

/* Mounts at one path and at the folders above it. */
#define CHAIN_MAX 256

struct chain {
	const char *path;
	struct link {
		uint64_t id, parent;
		size_t depth;
	} links[CHAIN_MAX];
	size_t count;
};

struct file_search {
	const char *path;
	dev_t devno;
	size_t depth;
	dev_t device;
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
	mount->type = take_field(&line);
	mount->source = take_field(&line);
	mount->directory = fields[4];
	return !bc_parse_number(fields[0], &mount->id) &&
	       !bc_parse_number(fields[1], &mount->parent) &&
	       bc_parse_devno(fields[2], &mount->devno);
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

bool bc_mounts_find_in(const char *table,
		       bool (*visit)(const struct bc_mounted *mount, void *context), void *context)
{
	return find(table, bc_mounts_parse, visit, context);
}

bool bc_mounts_find(bool (*visit)(const struct bc_mounted *mount, void *context), void *context)
{
	return bc_mounts_find_in("/proc/self/mountinfo", visit, context);
}

bool bc_swaps_find(bool (*visit)(const struct bc_mounted *area, void *context), void *context)
{
	return find("/proc/swaps", bc_swaps_parse, visit, context);
}

static bool any_entry(const struct bc_mounted *entry, void *context)
{
	(void)entry, (void)context;
	return true;
}

bool bc_mounts_are_listed(void)
{
	return bc_mounts_find(any_entry, NULL);
}

bool bc_swaps_are_listed(void)
{
	return bc_swaps_find(any_entry, NULL);
}

bool bc_path_is_under(const char *path, const char *directory)
{
	const char *rest = bc_text_after(path, directory);

	return rest && (!rest[0] || rest[0] == '/' || !strcmp(directory, "/"));
}

static bool add_link(const struct bc_mounted *mount, void *context)
{
	struct chain *chain = context;

	if (bc_path_is_under(chain->path, mount->directory))
		chain->links[chain->count++] =
			(struct link){ mount->id, mount->parent, strlen(mount->directory) };
	return chain->count == CHAIN_MAX;
}

/* The link that it is mounted on, or NULL. */
static const struct link *parent_of(const struct chain *chain, const struct link *child)
{
	for (const struct link *link = chain->links; link < chain->links + chain->count; link++)
		if (link != child && link->id == child->parent)
			return link;
	return NULL;
}

/* Among mounts with the same parent, a path enters the one that is nearest to the root. */
static const struct link *first_on(const struct chain *chain, const struct link *parent)
{
	const struct link *first = NULL;

	for (const struct link *link = chain->links; link < chain->links + chain->count; link++)
		if (parent_of(chain, link) == parent && (!first || link->depth <= first->depth))
			first = link;
	return first;
}

uint64_t bc_mounts_id_at(const char *path)
{
	struct chain chain = { .path = path };
	const struct link *at = NULL, *next;

	if (bc_mounts_find(add_link, &chain))
		return 0;
	while ((next = first_on(&chain, at)))
		at = next;
	return at ? at->id : 0;
}

/* btrfs and FUSE file systems report a number of their own, and then the source counts. */
static dev_t device_of(const struct bc_mounted *mount)
{
	struct stat st;

	if (major(mount->devno))
		return mount->devno;
	/* stat() on just any source could hang on a dead network or FUSE mount. */
	if (bc_text_after(mount->source, "/dev/") && !stat(mount->source, &st) &&
	    S_ISBLK(st.st_mode))
		return st.st_rdev;
	return mount->devno;
}

bool bc_mounts_is_of(const struct bc_mounted *mount, dev_t devno)
{
	return mount->devno == devno || device_of(mount) == devno;
}

static bool note_file_system(const struct bc_mounted *mount, void *context)
{
	struct file_search *search = context;
	bool exact = mount->devno == search->devno;

	/* The number of a btrfs subvolume is in no table, which leaves only the path to go by. */
	if (exact || (!strcmp(mount->type, "btrfs") && strlen(mount->directory) >= search->depth &&
		      bc_path_is_under(search->path, mount->directory))) {
		search->depth = strlen(mount->directory);
		search->device = device_of(mount);
	}
	return exact;
}

dev_t bc_mounts_device_of(const char *path, dev_t devno)
{
	struct file_search search = { .path = path, .devno = devno, .device = devno };

	if (!major(devno))
		bc_mounts_find(note_file_system, &search);
	return search.device;
}
