// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/luks_copy.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"

#define BLOCK (4 * BC_KIB)
#define USUAL_METADATA (32 * BC_KIB)
#define METADATA_MAX (8 * BC_MIB)
#define KEY_SLOTS_MAX (128 * BC_MIB)

void bc_luks_copy_add(struct bc_luks_copy *copy, const struct bc_device *header, uint64_t offset,
		      uint64_t size)
{
	struct bc_device *device = (struct bc_device *)header;
	uint64_t end = MIN(offset + size, MIN(copy->size, header->size));

	if (offset >= end)
		return;
	/* Key material that reached swap would outlive its key slot. Sanitizers replace mlock(). */
	if (offset)
		syscall(SYS_mlock, copy->bytes + offset, end - offset);
	if (!bc_read_what_is_left(device, copy->bytes + offset, end - offset, offset))
		copy->unreadable = true;
}

/* Whether the file can be that large, and its path leads to it. */
static bool create(struct bc_luks_copy *copy)
{
	struct stat named, ours;
	struct rlimit limit;

	bc_text_format(copy->path, sizeof(copy->path), "/proc/self/fd/%d", copy->fd);
	if (stat(copy->path, &named) || fstat(copy->fd, &ours) || named.st_dev != ours.st_dev ||
	    named.st_ino != ours.st_ino)
		return false;
	return !getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur >= copy->size &&
	       !ftruncate(copy->fd, (off_t)copy->size);
}

bool bc_luks_copy_make(struct bc_luks_copy *copy, const struct bc_device *header)
{
	/* The magic and version of LUKS1; and of LUKS2, with two halves of 16 KiB. */
	static const char luks1[] = "LUKS\xba\xbe\0\1",
			  luks2[] = "LUKS\xba\xbe\0\2\0\0\0\0\0\0\x40\0";
	void *bytes = MAP_FAILED;

	copy->size = MIN(MAX(header->size, BLOCK), METADATA_MAX + KEY_SLOTS_MAX);
	copy->fd = memfd_create("LUKS header", MFD_CLOEXEC);
	if (copy->fd >= 0 && create(copy))
		bytes = mmap(NULL, copy->size, PROT_READ | PROT_WRITE, MAP_SHARED, copy->fd, 0);
	if (bytes == MAP_FAILED) {
		close(copy->fd);
		return false;
	}
	copy->bytes = bytes;
	bc_luks_copy_add(copy, header, 0, USUAL_METADATA);
	if (memcmp(bytes, luks1, sizeof(luks1) - 1) != 0 &&
	    memcmp(bytes, luks2, sizeof(luks2) - 1) != 0)
		bc_luks_copy_add(copy, header, 0, METADATA_MAX);
	return true;
}

void bc_luks_copy_release(struct bc_luks_copy *copy)
{
	if (copy->bytes) {
		munmap(copy->bytes, copy->size);
		close(copy->fd);
	}
	copy->bytes = NULL;
}
