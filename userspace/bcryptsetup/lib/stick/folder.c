// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/stick/folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/text.h"
#include "lib/codec/header.h"
#include "lib/device/free_space.h"
#include "lib/device/mounts.h"
#include "lib/mount/mkfs.h"

#define FAT_TYPES "vfat|msdos"
/* Those that Windows and macOS read. ntfs-3g and exfat-fuse both show as fuseblk. */
#define STICK_TYPES FAT_TYPES "|exfat|ntfs|ntfs3|udf|fuseblk"

/* Each file ends in a part of a cluster, and the folder may grow by one. */
#define SPARE_CLUSTERS 4

static int fail_open(const char *path)
{
	struct stat st;

	if (errno == ENOENT)
		return bc_fail(-ENODEV,
			       "%s: no such folder; give the one where the stick is mounted", path);
	if (errno != ENOTDIR || stat(path, &st))
		return bc_fail_errno("%s: cannot open", path);
	return bc_fail(-ENODEV, "%s is %s, not a folder; mount the stick, and give its folder",
		       path, S_ISREG(st.st_mode) ? "a file" : "a device");
}

struct search {
	uint64_t id;
	const char *canonical;
	struct bc_stick_folder *folder;
	bool is_mount_point;
};

static bool take_mount(const struct bc_mounted *mount, void *context)
{
	struct search *search = context;

	if (mount->id != search->id)
		return false;
	search->is_mount_point = !strcmp(mount->directory, search->canonical);
	bc_text_copy(search->folder->type, sizeof(search->folder->type), mount->type);
	return true;
}

/* A mount point with nothing mounted on it is a folder of the machine's own disk. */
static int check_is_stick(struct bc_stick_folder *folder, bool forced)
{
	char canonical[PATH_MAX];
	struct search search = { .canonical = canonical, .folder = folder };

	if (!realpath(folder->path, canonical))
		return bc_fail_errno("%s: cannot open", folder->path);
	search.id = bc_mounts_id_at(canonical);
	bc_mounts_find(take_mount, &search);
	if (forced || bc_text_is_choice(STICK_TYPES, folder->type))
		return 0;
	if (!search.is_mount_point)
		return bc_fail(-ENODEV,
			       "no stick seems to be mounted at %s; mount it, or give {BCS_FORCE} "
			       "to use this folder anyway",
			       folder->path);
	bc_warn("%s is on %s, which Windows and macOS cannot read; they read exFAT", folder->path,
		folder->type);
	return 0;
}

static int check_writable(const struct bc_stick_folder *folder)
{
	struct statvfs fs;

	if (!fstatvfs(folder->fd, &fs) && (fs.f_flag & ST_RDONLY))
		return bc_fail(-EROFS,
			       "%s is read-only; check the stick's write-protect switch, and mount "
			       "it for writing",
			       folder->path);
	if (access(folder->path, W_OK | X_OK))
		return bc_fail(-EACCES,
			       "%s: permission denied; mount the stick as your own, as the desktop "
			       "or `mount -o uid=` does",
			       folder->path);
	return 0;
}

static int lock(const struct bc_stick_folder *folder)
{
	if (!flock(folder->fd, LOCK_EX | LOCK_NB))
		return 0;
	if (errno != EWOULDBLOCK)
		return bc_fail_errno("%s: cannot lock", folder->path);
	return bc_fail(-EBUSY, "%s is being prepared by another process; wait until that ends",
		       folder->path);
}

int bc_stick_folder_open(struct bc_stick_folder *folder, const char *file, bool forced)
{
	char copy[PATH_MAX];

	*folder = (struct bc_stick_folder){ .fd = -1 };
	if (!bc_text_copy(copy, sizeof(copy), file))
		return bc_fail(-EINVAL, "the path of the volume is too long");
	bc_text_copy(folder->path, sizeof(folder->path), dirname(copy));
	folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder->fd < 0)
		return fail_open(folder->path);
	return check_is_stick(folder, forced) ?: check_writable(folder) ?: lock(folder);
}

void bc_stick_folder_close(struct bc_stick_folder *folder)
{
	if (folder->fd >= 0)
		close(folder->fd);
	folder->fd = -1;
}

/* The cleartext of the largest volume whose file is no larger than @limit. */
static uint64_t mib_within(uint64_t limit)
{
	return (limit - MIN(limit, 2 * BC_BAND_PAIR)) / BC_MIB;
}

int bc_stick_folder_check_room(const struct bc_stick_folder *folder, uint64_t file_size,
			       uint64_t other_bytes)
{
	uint64_t limit = bc_text_is_choice(FAT_TYPES, folder->type) ? BC_FAT_FILE_MAX : UINT64_MAX;
	uint64_t free_bytes, room;
	struct statvfs fs;

	if (fstatvfs(folder->fd, &fs))
		return bc_fail_errno("%s: cannot find its free space", folder->path);
	free_bytes = (uint64_t)fs.f_bavail * fs.f_frsize;
	other_bytes += SPARE_CLUSTERS * fs.f_frsize;
	room = free_bytes - MIN(free_bytes, other_bytes);
	if (file_size <= MIN(room, limit))
		return 0;
	if (limit < room)
		return bc_fail(-EFBIG,
			       "%s is on FAT, where a file must be under 4 GiB; give a {size} of "
			       "%" PRIu64 "M or less, or format the stick as exFAT",
			       folder->path, mib_within(limit));
	return bc_fail(-ENOSPC, "%s has %s free, and the volume and its tools need %s; %s",
		       folder->path, bc_size_text(free_bytes).text,
		       bc_size_text(file_size + other_bytes).text,
		       mib_within(room) < BC_MKFS_EXFAT_MIN / BC_MIB ?
			       "make room on it" :
			       bc_words("give a {size} of %" PRIu64 "M or less", mib_within(room)));
}

int bc_stick_folder_flush(const struct bc_stick_folder *folder)
{
	/* The first does not reach a FUSE driver, and on FAT it does not flush the stick's cache. */
	if (syncfs(folder->fd) || (fsync(folder->fd) && errno != EINVAL))
		return bc_fail_errno("%s: cannot flush", folder->path);
	return 0;
}
