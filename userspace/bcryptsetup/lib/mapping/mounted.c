// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mapping/mounted.h"

#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/process.h"
#include "lib/base/text.h"
#include "lib/device/holder.h"
#include "lib/device/mounts.h"

/* By the text alone: to look at the paths could hang on a locked volume or a dead server. */
struct search {
	const char *wanted;
	char *found;
	bool matched;
};

struct top_search {
	const struct bc_mapping *mapping;
	const char *directory;
	bool ours;
};

static bool take_directory(const struct bc_mounted *mount, void *context)
{
	const struct search *search = context;

	return !strcmp(mount->source, search->wanted) &&
	       bc_text_copy(search->found, PATH_MAX, mount->directory);
}

/* Goes on to the end, as the last one covers the others. */
static bool note_source(const struct bc_mounted *mount, void *context)
{
	struct search *search = context;

	if (!strcmp(mount->directory, search->wanted))
		search->matched = bc_text_copy(search->found, PATH_MAX, mount->source);
	return false;
}

bool bc_mount_find(const struct bc_mapping *mapping, char directory[PATH_MAX])
{
	if (mapping->devno)
		return bc_holder_mount(mapping->devno, directory, PATH_MAX);
	return bc_mounts_find(take_directory, &(struct search){ mapping->path, directory, false });
}

bool bc_mount_source(const char *directory, char source[PATH_MAX])
{
	struct search search = { directory, source, false };

	bc_mounts_find(note_source, &search);
	return search.matched;
}

static bool note_owner(const struct bc_mounted *mount, void *context)
{
	struct top_search *search = context;
	const struct bc_mapping *mapping = search->mapping;

	if (!strcmp(mount->directory, search->directory))
		search->ours = mapping->devno ? bc_holder_uses(mount, mapping->devno) :
						!strcmp(mount->source, mapping->path);
	return false;
}

int bc_mount_check_uncovered(const struct bc_mapping *mapping, const char *directory)
{
	struct top_search search = { mapping, directory, false };

	bc_mounts_find(note_owner, &search);
	if (!search.ours)
		return bc_fail(-EBUSY, "another file system is mounted over %s; unmount that first",
			       directory);
	return 0;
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

/* syncfs() never reaches fuse2fs, but it writes out everything for fsync() on a writable file. */
static int sync_driver(const char *directory)
{
	int fd = open_any_file(directory), err;

	if (fd < 0 && errno == EROFS)
		return 0;
	if (fd < 0)
		return bc_fail(-EIO,
			       "cannot flush %s: fuse2fs needs a writable file in it for that",
			       directory);
	err = fsync(fd) ? bc_fail_errno("cannot flush %s", directory) : 0;
	close(fd);
	return err;
}

static int sync_kernel(const char *directory)
{
	int fd = open(directory, O_RDONLY | O_CLOEXEC);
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
	/* The first also sends fuse2fs what programs have written to mapped files. */
	return sync_kernel(directory) ?: mapping->devno ? 0 : sync_driver(directory);
}

int bc_mount_detach(const char *path, bool lazily)
{
	int err = 0;

	if (geteuid() != 0)
		err = bc_process_run((const char *const[]){ "fusermount3", lazily ? "-uz" : "-u",
							    "--", path, NULL });
	else if (umount2(path, UMOUNT_NOFOLLOW | (lazily ? MNT_DETACH : 0)))
		err = bc_fail_errno("cannot unmount %s", path);
	return err && strstr(bc_error_message(), strerror(EBUSY)) ? -EBUSY : err;
}
