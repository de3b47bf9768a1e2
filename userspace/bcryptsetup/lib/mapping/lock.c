// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mapping/lock.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/device/holder.h"
#include "lib/device/signature.h"
#include "lib/device/stack.h"
#include "lib/device/sysfs.h"

static int refuse(const struct bc_mapping *mapping, bool swap, bool root)
{
	if (swap)
		return bc_fail(-EBUSY,
			       "%s holds swap, and locking it would hang the machine; keep "
			       "swap on a volume that does not lock",
			       mapping->name);
	if (root)
		return bc_fail(-EBUSY,
			       "%s holds the root file system, so `resume` might be unable to "
			       "start; give --force if it runs from memory",
			       mapping->name);
	return 0;
}

int bc_lock_check(const struct bc_mapping *mapping, bool force)
{
	if (!mapping->devno)
		return 0;
	return refuse(mapping, bc_stack_above(mapping->devno, bc_holder_is_swap),
		      !force && bc_stack_above(mapping->devno, bc_holder_is_root));
}

/* True, with the message recorded, if it fails. */
static bool flush_fails(dev_t devno)
{
	char path[PATH_MAX];
	bool mounted = bc_holder_mount(devno, path, sizeof(path)), failed;
	int fd = mounted || bc_sysfs_path(devno, path, sizeof(path)) ?
			 open(path, O_RDONLY | O_CLOEXEC) :
			 -1;

	if (fd < 0)
		return false;
	failed = mounted ? syncfs(fd) : fsync(fd);
	if (failed)
		bc_error_set_errno("cannot flush %s", path);
	close(fd);
	return failed;
}

int bc_lock_flush(const struct bc_mapping *mapping)
{
	if (mapping->devno && !mapping->suspended && bc_stack_above(mapping->devno, flush_fails))
		return -EIO;
	return 0;
}

static bool is_boot_root(const struct bc_mapping *mapping, const struct bc_signature *content)
{
	FILE *file = fopen("/proc/cmdline", "re");
	char line[4096] = "", *rest = line;
	const char *word, *root;

	if (file) {
		if (!fgets(line, sizeof(line), file))
			line[0] = '\0';
		fclose(file);
	}
	while ((word = strsep(&rest, " \n"))) {
		root = bc_text_after(word, "root=");
		if (root && (!strcmp(root, mapping->path) ||
			     !strcasecmp(bc_text_after(root, "UUID=") ?: "-", content->uuid) ||
			     !strcmp(bc_text_after(root, "LABEL=") ?: "\n", content->label)))
			return true;
	}
	return false;
}

int bc_lock_check_ahead(const struct bc_mapping *mapping, bool force)
{
	struct bc_signature content;
	struct bc_device *cleartext;
	int err = bc_device_open(&cleartext, mapping->path, BC_DEVICE_READ);

	if (!err)
		err = bc_signature_find(cleartext, &content);
	bc_device_close(cleartext);
	if (!err && !force && !strcmp(content.type, "LVM2_member"))
		return bc_fail(
			-EBUSY,
			"%s holds LVM volumes; give --force if none of them is swap or the root file system",
			mapping->name);
	return err   ?:
		       refuse(mapping,
			      !strcmp(content.type, "swap") || !strcmp(content.type, "swsuspend"),
			      !force && is_boot_root(mapping, &content));
}

/* The file is not cached, except for those who map it privately or ask for read-ahead. */
static bool drop_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	errno = posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	close(fd);
	return !errno;
}

/* Linux can drop the pages of one file, but those of a file system only with all the others. */
static bool drop_everything(void)
{
	int fd = open("/proc/sys/vm/drop_caches", O_WRONLY | O_CLOEXEC);
	bool dropped = fd >= 0 && write(fd, "3", 1) == 1;

	if (fd >= 0)
		close(fd);
	return dropped;
}

void bc_lock_drop_cache(const struct bc_mapping *mapping)
{
	if (!(mapping->devno ? drop_everything() : drop_file(mapping->path)))
		bc_warn("cleartext of %s may remain in the page cache: %s", mapping->name,
			strerror(errno));
}
