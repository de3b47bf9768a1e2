// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/device/holder.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/mapper_names.h"
#include "lib/device/mounts.h"
#include "lib/device/processes.h"
#include "lib/device/stack.h"
#include "lib/device/sysfs.h"

struct description {
	char *text;
	size_t size;
};

struct mount_search {
	dev_t devno;
	uint64_t id;
	struct description directory;
	bool found;
};

static bool take_directory(const struct bc_mounted *mount, void *context)
{
	struct mount_search *search = context;

	if (!bc_mounts_is_of(mount, search->devno))
		return false;
	search->found = true;
	bc_text_copy(search->directory.text, search->directory.size, mount->directory);
	return bc_mounts_id_at(mount->directory) == mount->id;
}

static bool has_id(const struct bc_mounted *mount, void *context)
{
	const struct mount_search *search = context;

	return mount->id == search->id && bc_mounts_is_of(mount, search->devno);
}

static bool is_root_on(const struct bc_mounted *mount, void *devno)
{
	return !strcmp(mount->directory, "/") && bc_mounts_is_of(mount, *(dev_t *)devno);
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
	struct mount_search search = { .devno = devno, .directory = { directory, size } };

	bc_mounts_find(take_directory, &search);
	return search.found;
}

bool bc_holder_is_at(dev_t devno, const char *directory)
{
	return bc_mounts_find(
		has_id, &(struct mount_search){ .devno = devno, .id = bc_mounts_id_at(directory) });
}

bool bc_holder_is_swap(dev_t devno)
{
	return bc_swaps_find(is_swap_on, &devno);
}

bool bc_holder_is_root(dev_t devno)
{
	struct stat st;

	/* After a chroot into a folder, the table has no line for it. */
	return bc_mounts_find(is_root_on, &devno) || (!stat("/", &st) && st.st_dev == devno);
}

static bool is_readable(bool readable, const char *what)
{
	if (!readable)
		bc_error_set("%s cannot be read", what);
	return readable;
}

static bool sees_tables(void)
{
	return is_readable(bc_mounts_are_listed(), "/proc/self/mountinfo") &&
	       is_readable(bc_sysfs_is_mounted(), "/sys");
}

bool bc_holder_sees_swap(void)
{
	struct sysinfo system;

	return (!sysinfo(&system) && !system.totalswap) ||
	       (is_readable(bc_swaps_are_listed(), "/proc/swaps") && sees_tables());
}

static bool is_lost(const struct bc_mounted *area, void *context)
{
	struct stat st;

	(void)context;
	if (!stat(area->source, &st))
		return false;
	bc_error_set("the swap area %s is not at that path, as seen from here", area->source);
	return true;
}

/* Swap claims its device, directly or through a file system. */
static bool may_be_claimed(dev_t devno)
{
	int fd = bc_sysfs_open(devno, O_RDONLY | O_EXCL);

	if (fd >= 0)
		close(fd);
	return fd < 0;
}

bool bc_holder_sees_all(dev_t devno)
{
	return bc_holder_sees_swap() && sees_tables() &&
	       (!bc_swaps_find(is_lost, NULL) || !bc_stack_above(devno, may_be_claimed));
}

int bc_holder_unmount_lazily(dev_t devno)
{
	char directory[PATH_MAX];

	if (bc_holder_is_root(devno))
		return bc_fail(-EBUSY, "the root file system cannot be unmounted");
	while (bc_holder_mount(devno, directory, sizeof(directory)) &&
	       bc_holder_is_at(devno, directory))
		if (umount2(directory, MNT_DETACH | UMOUNT_NOFOLLOW))
			return bc_fail_errno("cannot unmount %s", directory);
	return 0;
}

static bool describe_stacked(dev_t holder, void *context)
{
	struct description *out = context;
	char path[PATH_MAX];

	if (!bc_sysfs_path(holder, path, sizeof(path)))
		return false;
	/* Such a layer has no node, and goes with the volume above it. */
	if (bc_text_after(path, BC_MAPPER "/" BC_INNER_PREFIX) &&
	    bc_sysfs_find(holder, "holders", describe_stacked, out))
		return true;
	return bc_text_format(out->text, out->size, "in use by %s", path);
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

bool bc_holder_describe(dev_t devno, char *text, size_t size)
{
	struct description out = { text, size };

	if (describe_kernel_user(devno, &out) ||
	    bc_sysfs_find(devno, ".", describe_partition, &out) ||
	    bc_process_with_mount(devno, text, size) || bc_process_with_device(devno, text, size))
		return true;
	bc_text_copy(text, size, "in use");
	return false;
}
