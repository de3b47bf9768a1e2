// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mapping/mounted.h"

#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "lib/device/holder.h"
#include "lib/device/mounts.h"
#include "lib/device/free_space.h"
#include "lib/device/stack.h"
#include "lib/device/sysfs.h"

/* A disk that has refused a write may have this much left, or have got it back since. */
#define NEARLY_FULL BC_MIB

/* By the text alone: to look at the paths could hang on a locked volume or a dead server. */
struct search {
	const char *wanted;
	char *found;
	uint64_t id;
};

static bool take_directory(const struct bc_mounted *mount, void *context)
{
	const struct search *search = context;

	return !strcmp(mount->source, search->wanted) &&
	       bc_text_copy(search->found, PATH_MAX, mount->directory);
}

static bool take_source(const struct bc_mounted *mount, void *context)
{
	const struct search *search = context;

	/* The source is the name that the device had when it was mounted. */
	return mount->id == search->id && !strcmp(mount->directory, search->wanted) &&
	       (bc_sysfs_path(mount->devno, search->found, PATH_MAX) ||
		bc_text_copy(search->found, PATH_MAX, mount->source));
}

bool bc_mount_find(const struct bc_mapping *mapping, char directory[PATH_MAX])
{
	if (mapping->devno)
		return bc_holder_mount(mapping->devno, directory, PATH_MAX);
	return bc_mounts_find(take_directory, &(struct search){ mapping->path, directory, 0 });
}

bool bc_mount_source(const char *directory, char source[PATH_MAX])
{
	return bc_mounts_find(take_source,
			      &(struct search){ directory, source, bc_mounts_id_at(directory) });
}

static bool is_at(dev_t devno, void *path)
{
	return bc_holder_is_at(devno, path);
}

bool bc_mount_holds(const struct bc_mapping *mapping, const char *path)
{
	char folder[PATH_MAX] = "", whole[PATH_MAX];

	if (!mapping->devno || strstr(path, "../") ||
	    (path[0] != '/' && !getcwd(folder, sizeof(folder))) ||
	    !bc_text_format(whole, sizeof(whole), "%s%s%s", folder,
			    folder[0] && folder[1] ? "/" : "", bc_text_after(path, "./") ?: path))
		return false;
	return bc_stack_each_above(mapping->devno, is_at, whole);
}

int bc_mount_fail_hidden(const char *directory)
{
	return bc_fail(-EBUSY,
		       "another file system is mounted over %s, or a folder above it; unmount that "
		       "first",
		       directory);
}

int bc_mount_check_uncovered(const struct bc_mapping *mapping, const char *directory)
{
	char source[PATH_MAX];
	bool ours = mapping->devno ?
			    bc_holder_is_at(mapping->devno, directory) :
			    bc_mount_source(directory, source) && !strcmp(source, mapping->path);

	return ours ? 0 : bc_mount_fail_hidden(directory);
}

const char *bc_mount_fullness(const struct bc_mapping *mapping)
{
	struct bc_device *device;
	bool full;

	if (!mapping->device_inode || bc_mapping_reach(mapping, BC_DEVICE_READ, &device))
		return "";
	full = bc_room_beside(device) < NEARLY_FULL;
	bc_device_close(device);
	return full ? ", because no space is left on the disk that holds the volume's file" : "";
}

/* Any file under @directory, open for writing. Otherwise -1, with errno. */
static int open_any_file(const char *directory)
{
	FTS *tree = fts_open((char *const[]){ (char *)directory, NULL },
			     FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);
	int fd = -1, reason = ENOENT;
	const FTSENT *entry;

	if (!tree)
		return -1;
	while (fd < 0 && reason != EROFS && (entry = fts_read(tree))) {
		if (entry->fts_info != FTS_F)
			continue;
		fd = open(entry->fts_path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
		reason = errno;
	}
	fts_close(tree);
	errno = reason;
	return fd;
}

static bool is_exfat_fuse(const struct bc_mounted *mount, void *source)
{
	return !strcmp(mount->source, source) && !strcmp(mount->type, "fuse." BC_EXFAT_SUBTYPE);
}

/*
 * syncfs() never reaches a FUSE driver. But fuse2fs writes out everything for fsync() on a writable
 * file, and exfat-fuse for fsync() on a folder too.
 */
static int sync_driver(const struct bc_mapping *mapping, const char *directory)
{
	bool is_exfat = bc_mounts_find(is_exfat_fuse, (void *)mapping->path);
	struct statvfs fs;
	int fd, err;
	const char *why;

	if (!statvfs(directory, &fs) && (fs.f_flag & ST_RDONLY))
		return 0;
	fd = is_exfat ? open(directory, O_RDONLY | O_CLOEXEC) : open_any_file(directory);
	if (fd < 0 && errno == EROFS)
		return 0;
	err = fd < 0 || fsync(fd);
	if (fd >= 0)
		close(fd);
	if (!err)
		return 0;
	/* What fuse2fs gives as errno is not to be believed. */
	why = bc_mount_fullness(mapping);
	return bc_fail(-EIO, "cannot flush %s%s", directory,
		       *why		   ? why :
		       fd < 0 && !is_exfat ? ": fuse2fs needs a writable file in it for that" :
					     ": its FUSE driver reports an error");
}

int bc_mount_sync_directory(const char *directory)
{
	int fd = open(directory, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	int err = fd < 0 || syncfs(fd) ? bc_fail_errno("cannot flush %s", directory) : 0;

	if (fd >= 0)
		close(fd);
	return err;
}

int bc_mount_sync(const struct bc_mapping *mapping, const char *directory)
{
	if (mapping->read_only)
		return 0;
	if (bc_mount_check_uncovered(mapping, directory))
		return bc_fail(-EBUSY, "cannot flush %s: another file system is mounted over it",
			       directory);
	/* The first also sends a FUSE driver what programs have written to mapped files. */
	return bc_mount_sync_directory(directory) ?:
		       mapping->devno		  ? 0 :
						    sync_driver(mapping, directory);
}

int bc_mount_detach(const char *path, bool lazily)
{
	char source[PATH_MAX];
	int err;

	bc_debug("unmounting %s%s", path, lazily ? " lazily" : "");
	if (geteuid() == 0)
		return umount2(path, UMOUNT_NOFOLLOW | (lazily ? MNT_DETACH : 0)) ?
			       bc_fail_errno("cannot unmount %s", path) :
			       0;
	err = bc_process_run(
		(const char *const[]){ "fusermount3", lazily ? "-uz" : "-u", "--", path, NULL });
	/* Its exit status gives no cause. If it leaves a mount of this user's, that is in use. */
	return err == -EIO && !lazily && bc_mount_source(path, source) ? -EBUSY : err;
}
