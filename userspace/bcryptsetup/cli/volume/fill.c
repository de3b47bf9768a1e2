// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/volume/fill.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include "cli/output.h"
#include "lib/base/error.h"
#include "lib/base/text.h"

struct cli_option opt_sparse = {
	.name = "sparse",
	.help = "do not fill a file's new space, which then shows how much is used",
};

int cli_fill(struct bc_device *device, struct bc_range range)
{
	int err = bc_fill_random(device, range, cli_progress("filling"));

	cli_progress_end();
	return err;
}

/* Better now than after an hour, with the file system full meanwhile. */
static int check_room(const struct bc_device *file, uint64_t needed)
{
	struct statvfs fs;
	uint64_t room;

	if (fstatvfs(file->fd, &fs) || !fs.f_blocks)
		return 0;
	room = (uint64_t)(geteuid() ? fs.f_bavail : fs.f_bfree) * fs.f_frsize;
	if (room < needed)
		return bc_fail(-ENOSPC,
			       "%s: no space: it needs %s, and its file system has %s; give a "
			       "smaller --size, or --sparse",
			       file->path, bc_size_text(needed).text, bc_size_text(room).text);
	return 0;
}

int cli_file_extend(struct bc_device *file, uint64_t size)
{
	struct bc_range added = { file->size, size - file->size };
	int err;

	if (size <= file->size)
		return 0;
	if (opt_sparse.given)
		return bc_device_truncate(file, size);
	err = check_room(file, added.length) ?: bc_device_truncate(file, size);
	if (err)
		return err;
	err = cli_fill(file, added);
	if (err && !ftruncate(file->fd, (off_t)added.offset))
		file->size = added.offset;
	return err;
}
