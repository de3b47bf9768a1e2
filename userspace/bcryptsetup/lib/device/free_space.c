// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/device/free_space.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

uint64_t bc_room_beside(const struct bc_device *file)
{
	struct statvfs fs;

	if (file->is_block || fstatvfs(file->fd, &fs) || !fs.f_blocks)
		return UINT64_MAX;
	return (uint64_t)(geteuid() ? fs.f_bavail : fs.f_bfree) * fs.f_frsize;
}

uint64_t bc_room_for_holes(const struct bc_device *file)
{
	struct stat st;

	return fstat(file->fd, &st) ? 0 : MAX(st.st_size - st.st_blocks * BC_SECTOR, 0);
}

void bc_room_warn_of_holes(const struct bc_device *file)
{
	uint64_t holes = bc_room_for_holes(file), room = bc_room_beside(file);

	if (holes > room)
		bc_warn("%s is sparse and can grow by %s, but only %s is free; keep room for it, "
			"since on a full disk writes fail or are lost",
			file->path, bc_size_text(holes).text, bc_size_text(room).text);
}
