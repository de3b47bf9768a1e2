// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/device/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.h"

bool bc_sysfs_is_mounted(void)
{
	struct statfs fs;

	return !statfs("/sys/dev/block", &fs) && fs.f_type == SYSFS_MAGIC &&
	       !access("/sys/dev/block", R_OK | X_OK);
}

static bool attribute_path(dev_t devno, const char *attribute, char path[PATH_MAX])
{
	return bc_text_format(path, PATH_MAX, "/sys/dev/block/%u:%u/%s", major(devno), minor(devno),
			      attribute);
}

bool bc_sysfs_text(dev_t devno, const char *attribute, char *text, size_t size)
{
	char path[PATH_MAX];
	ssize_t length;
	int fd;

	if (!attribute_path(devno, attribute, path))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, text, size - 1);
	close(fd);
	if (length <= 0)
		return false;
	text[length - (text[length - 1] == '\n')] = '\0';
	return true;
}

bool bc_sysfs_number(dev_t devno, const char *attribute, uint64_t *value)
{
	char text[32];

	return bc_sysfs_text(devno, attribute, text, sizeof(text)) && !bc_parse_number(text, value);
}

bool bc_sysfs_set(dev_t devno, const char *attribute, unsigned int value)
{
	char path[PATH_MAX];
	int fd = attribute_path(devno, attribute, path) ? open(path, O_WRONLY | O_CLOEXEC) : -1;
	bool set = fd >= 0 && dprintf(fd, "%u", value) > 0;

	if (fd >= 0)
		close(fd);
	return set;
}

bool bc_parse_devno(const char *text, dev_t *devno)
{
	char *end;
	unsigned long high = strtoul(text, &end, 10), low;

	if (end == text || *end != ':')
		return false;
	low = strtoul(end + 1, &end, 10);
	*devno = makedev(high, low);
	return !*end;
}

bool bc_sysfs_devno(dev_t devno, const char *attribute, dev_t *value)
{
	char text[32];

	return bc_sysfs_text(devno, attribute, text, sizeof(text)) && bc_parse_devno(text, value);
}

bool bc_sysfs_find(dev_t devno, const char *folder, bool (*visit)(dev_t devno, void *context),
		   void *context)
{
	char path[PATH_MAX];
	DIR *dir = attribute_path(devno, folder, path) ? opendir(path) : NULL;
	const struct dirent *entry;
	bool found = false;
	dev_t listed;

	if (!dir)
		return false;
	while (!found && (entry = readdir(dir))) {
		/* A disk's own folder also links to hardware, whose numbers are not block devices. */
		if (entry->d_name[0] == '.' || (!strcmp(folder, ".") && entry->d_type != DT_DIR))
			continue;
		found = bc_text_format(path, sizeof(path), "%s/%s/dev", folder, entry->d_name) &&
			bc_sysfs_devno(devno, path, &listed) && visit(listed, context);
	}
	closedir(dir);
	return found;
}

bool bc_sysfs_find_any(bool (*visit)(dev_t devno, void *context), void *context)
{
	DIR *dir = opendir("/sys/dev/block");
	const struct dirent *entry;
	bool found = false;
	dev_t devno;

	if (!dir)
		return false;
	while (!found && (entry = readdir(dir)))
		found = bc_parse_devno(entry->d_name, &devno) && visit(devno, context);
	closedir(dir);
	return found;
}

static bool kernel_path(dev_t devno, char *path, size_t size)
{
	char text[512], *name;

	if (!bc_sysfs_text(devno, "uevent", text, sizeof(text)))
		return false;
	name = strstr(text, "DEVNAME=");
	if (!name)
		return false;
	name += strlen("DEVNAME=");
	name[strcspn(name, "\n")] = '\0';
	return bc_text_format(path, size, "/dev/%s", name);
}

bool bc_sysfs_path(dev_t devno, char *path, size_t size)
{
	char name[NAME_MAX + 1];

	if (bc_sysfs_text(devno, "dm/name", name, sizeof(name)))
		return bc_text_format(path, size, "/dev/mapper/%s", name);
	return kernel_path(devno, path, size);
}

static bool is_node_of(const char *path, dev_t devno)
{
	struct stat st;

	return !stat(path, &st) && S_ISBLK(st.st_mode) && st.st_rdev == devno;
}

bool bc_sysfs_node(dev_t devno, char *path, size_t size)
{
	/* A container's /dev may have only the nodes that libdevmapper made. */
	return (kernel_path(devno, path, size) && is_node_of(path, devno)) ||
	       (bc_sysfs_path(devno, path, size) && is_node_of(path, devno));
}

int bc_sysfs_open(dev_t devno, int flags)
{
	char path[PATH_MAX];

	if (bc_sysfs_node(devno, path, sizeof(path)))
		return open(path, flags | O_CLOEXEC);
	errno = ENODEV;
	return -1;
}

bool bc_sysfs_is_present(dev_t devno)
{
	uint64_t sectors;

	return bc_sysfs_number(devno, "size", &sectors) && sectors;
}

bool bc_sysfs_is_gone(dev_t devno)
{
	return !bc_sysfs_is_present(devno) && bc_sysfs_is_mounted();
}
