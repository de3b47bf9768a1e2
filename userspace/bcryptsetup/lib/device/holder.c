// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/device/holder.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/device/mounts.h"
#include "lib/device/sysfs.h"

struct description {
	char *text;
	size_t size;
};

struct mount_search {
	dev_t devno;
	struct description directory;
};

static bool is_node_of(const char *path, dev_t devno)
{
	struct stat st;

	return !stat(path, &st) && S_ISBLK(st.st_mode) && st.st_rdev == devno;
}

/* btrfs and FUSE file systems report a number of their own, so the source counts too. */
bool bc_holder_uses(const struct bc_mounted *mount, dev_t devno)
{
	return mount->devno == devno || (devno && bc_mounts_source_device(mount) == devno);
}

static bool take_directory(const struct bc_mounted *mount, void *context)
{
	struct mount_search *search = context;

	if (!bc_holder_uses(mount, search->devno))
		return false;
	bc_text_copy(search->directory.text, search->directory.size, mount->directory);
	return true;
}

static bool is_root_on(const struct bc_mounted *mount, void *devno)
{
	return !strcmp(mount->directory, "/") && bc_holder_uses(mount, *(dev_t *)devno);
}

static bool is_swap_on(const struct bc_mounted *area, void *devno)
{
	struct stat st;

	if (stat(area->source, &st))
		return false;
	if (S_ISBLK(st.st_mode))
		return st.st_rdev == *(dev_t *)devno;
	return bc_mounts_device_of(area->source, st.st_dev) == *(dev_t *)devno;
}

bool bc_holder_mount(dev_t devno, char *directory, size_t size)
{
	return bc_mounts_find(take_directory, &(struct mount_search){ devno, { directory, size } });
}

bool bc_holder_is_swap(dev_t devno)
{
	return bc_swaps_find(is_swap_on, &devno);
}

bool bc_holder_is_root(dev_t devno)
{
	return bc_mounts_find(is_root_on, &devno);
}

int bc_holder_unmount_lazily(dev_t devno)
{
	char directory[PATH_MAX];

	if (bc_holder_is_root(devno))
		return bc_fail(-EBUSY, "the root file system cannot be unmounted");
	/* A mount that covers ours goes too, as it would with `umount --lazy --recursive`. */
	while (bc_holder_mount(devno, directory, sizeof(directory)))
		if (umount2(directory, MNT_DETACH | UMOUNT_NOFOLLOW))
			return bc_fail_errno("cannot unmount %s", directory);
	return 0;
}

static bool describe_stacked(dev_t holder, void *context)
{
	struct description *out = context;
	char path[PATH_MAX];

	return bc_sysfs_path(holder, path, sizeof(path)) &&
	       bc_text_format(out->text, out->size, "in use by %s", path);
}

static bool describe_kernel_user(dev_t devno, void *context)
{
	struct description *out = context;
	char directory[PATH_MAX];

	if (bc_holder_mount(devno, directory, sizeof(directory)))
		return bc_text_format(out->text, out->size, "mounted at %s", directory);
	if (bc_holder_is_swap(devno))
		return bc_text_copy(out->text, out->size, "in use as swap");
	return bc_sysfs_find(devno, "holders", describe_stacked, out);
}

bool bc_holder_in_kernel(dev_t devno)
{
	char text[2 * PATH_MAX];

	return describe_kernel_user(devno, &(struct description){ text, sizeof(text) });
}

static bool describe_partition(dev_t partition, void *context)
{
	struct description *out = context;
	char path[PATH_MAX], use[PATH_MAX];

	return describe_kernel_user(partition, &(struct description){ use, sizeof(use) }) &&
	       bc_sysfs_path(partition, path, sizeof(path)) &&
	       bc_text_format(out->text, out->size, "in use: its partition %s is %s", path, use);
}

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

static bool leads_to(const char *link, dev_t devno, const char *file)
{
	char target[PATH_MAX] = "";

	/* stat() on just any open file could hang on a dead network or FUSE mount. */
	if (readlink(link, target, sizeof(target) - 1) < 0)
		return false;
	return file ? !strcmp(target, file) :
		      bc_text_after(target, "/dev/") && is_node_of(link, devno);
}

/* One that has @file open, or if that is NULL the device. */
static bool describe_process(dev_t devno, const char *file, struct description *out)
{
	bool found = false;
	glob_t links;

	if (glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &links))
		return false;
	for (size_t i = 0; !found && i < links.gl_pathc; i++) {
		const char *link = links.gl_pathv[i];
		long pid = strtol(link + strlen("/proc/"), NULL, 10);
		char name[32];

		if (pid == getpid() || !leads_to(link, devno, file))
			continue;
		read_command_name(pid, name, sizeof(name));
		found = bc_text_format(out->text, out->size, "open in process %ld (%s)", pid, name);
	}
	globfree(&links);
	return found;
}

bool bc_holder_describe(dev_t devno, char *text, size_t size)
{
	struct description out = { text, size };

	if (describe_kernel_user(devno, &out) ||
	    bc_sysfs_find(devno, ".", describe_partition, &out) ||
	    describe_process(devno, NULL, &out))
		return true;
	bc_text_copy(text, size, "in use");
	return false;
}

void bc_holder_describe_file(const char *path, char *text, size_t size)
{
	if (!describe_process(0, path, &(struct description){ text, size }))
		bc_text_copy(text, size, "in use");
}
