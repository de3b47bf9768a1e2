// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/ops/fill.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/free_space.h"

/* The first hole from @at on, cut at @end. What lies past the file's end counts as one. */
static struct bc_range next_hole(const struct bc_device *file, uint64_t at, uint64_t end)
{
	off_t hole = lseek(file->fd, (off_t)at, SEEK_HOLE), data;
	uint64_t start = MIN(hole < 0 ? MAX(at, file->size) : (uint64_t)hole, end);

	data = lseek(file->fd, (off_t)start, SEEK_DATA);
	if (data >= 0 && (uint64_t)data > start)
		end = MIN(end, (uint64_t)data);
	return (struct bc_range){ start, end - start };
}

/* Better now than after an hour, with the file system full meanwhile. */
static int check_room(const struct bc_device *file, uint64_t at, uint64_t end)
{
	uint64_t needed = 0, room = bc_room_beside(file), whole = MAX(end, file->size);
	struct stat st;

	for (struct bc_range hole; (hole = next_hole(file, at, end)).length;
	     at = hole.offset + hole.length)
		needed += hole.length;
	/* Space that was reserved but never written looks like a hole. */
	if (!fstat(file->fd, &st))
		needed = MIN(needed, whole - MIN(whole, (uint64_t)st.st_blocks * BC_SECTOR));
	if (room < needed)
		return bc_fail(-ENOSPC,
			       "%s: no space: it needs %s, and its file system has %s; give a "
			       "smaller {size}, or {BCS_SPARSE}",
			       file->path, bc_size_text(needed).text, bc_size_text(room).text);
	return 0;
}

/* FAT and exFAT have no holes, so there a trial would write the whole file one more time. */
static int check_size_limit(struct bc_device *file, uint64_t size)
{
	uint64_t old_size = file->size;
	struct statfs fs;

	if (!fstatfs(file->fd, &fs) &&
	    (fs.f_type == EXFAT_SUPER_MAGIC ||
	     (fs.f_type == MSDOS_SUPER_MAGIC && size <= BC_FAT_FILE_MAX)))
		return 0;
	return bc_device_truncate(file, size) ?: bc_device_truncate(file, old_size);
}

/* The file grows only as it is written, so whenever this is cut short, its size tells the truth. */
static int fill_holes(struct bc_device *file, uint64_t at, uint64_t end)
{
	int err = 0;

	for (struct bc_range hole; !err && (hole = next_hole(file, at, end)).length;
	     at = hole.offset + hole.length) {
		file->size = MAX(file->size, hole.offset + hole.length);
		err = bc_fill_random(file, hole, "filling");
	}
	return err;
}

int bc_file_extend(struct bc_device *file, uint64_t unused, uint64_t size, bool sparse)
{
	uint64_t old_size = file->size;
	int err = 0;

	if (file->is_block) {
		bc_ignore_setting(sparse, "{BCS_SPARSE}", "on a block device");
		return 0;
	}
	if (sparse) {
		err = size > old_size ? bc_device_truncate(file, size) : 0;
		if (!err)
			bc_room_warn_of_holes(file);
		return err;
	}
	unused = MIN(unused, old_size);
	err = check_room(file, unused, size);
	/* A limit on the size of files, such as FAT's, should show at once too. */
	if (!err && size > old_size)
		err = check_size_limit(file, size);
	if (err)
		return err;
	err = fill_holes(file, unused, size);
	if (err && !ftruncate(file->fd, (off_t)old_size))
		file->size = old_size;
	return err;
}
