// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/copy_files.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/holder.h"
#include "lib/device/signature.h"
#include "lib/lookup/lookup.h"

#define COPY_MAX (256 * BC_MIB) /* more than the largest LUKS2 header */
#define INERT (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC)
/* At boot, fsck may have the device just then. */
#define BUSY_TRIES 20
#define BUSY_PAUSE_US 250000

/* These would replay their journal, and so write to the device, even when mounted read-only. */
static const struct {
	const char *type, *option, *value;
} no_replay[] = {
	{ "ext3", "norecovery", NULL },	  { "ext4", "norecovery", NULL },
	{ "xfs", "norecovery", NULL },	  { "f2fs", "norecovery", NULL },
	{ "nilfs2", "norecovery", NULL }, { "btrfs", "rescue", "nologreplay" },
};

static int set_option(int context, const char *option, const char *value)
{
	return fsconfig(context, value ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG, option, value, 0);
}

/* A descriptor, or -errno with no message. */
static int mount_nowhere(const char *type, const char *source, bool read_only,
			 unsigned int attributes)
{
	int context = fsopen(type, FSOPEN_CLOEXEC), root = -1, failed;

	if (context < 0)
		return -errno;
	failed = set_option(context, "source", source) ||
		 (read_only && set_option(context, "ro", NULL));
	for (size_t i = 0; !failed && i < ARRAY_SIZE(no_replay); i++)
		if (!strcmp(type, no_replay[i].type))
			failed = set_option(context, no_replay[i].option, no_replay[i].value);
	if (!failed && !fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = fsmount(context, FSMOUNT_CLOEXEC, attributes);
	if (root < 0)
		root = -errno;
	close(context);
	return root;
}

static int identify(const char *path, struct bc_signature *content)
{
	struct bc_device *device;
	int err = bc_device_open(&device, path, BC_DEVICE_READ);

	err = err ?: bc_signature_find(device, content);
	bc_device_close(device);
	if (!err && (!content->type[0] || content->partition_table))
		return bc_fail(-ENODEV, "%s holds no file system; name the partition that does",
			       path);
	return err;
}

static int fail_to_mount(int err, const char *path, const char *type)
{
	if (err == -EPERM)
		return bc_fail(err, "only root can mount %s; run as root", path);
	if (err == -ENODEV)
		return bc_fail(err, "%s holds %s, which this kernel cannot mount; use ext4 or FAT",
			       path, type);
	if (err == -EBUSY)
		return bc_fail(err, "%s is in use, perhaps by a FUSE driver; unmount it", path);
	return bc_fail(err, "cannot mount the %s on %s: %s; run fsck on it", type, path,
		       strerror(-err));
}

static bool is_mounted(const char *path)
{
	char directory[PATH_MAX];
	struct stat st;

	return !stat(path, &st) && bc_holder_mount(st.st_rdev, directory, sizeof(directory));
}

static int mount_device(const char *name)
{
	const unsigned int attributes = INERT | MOUNT_ATTR_RDONLY;
	struct bc_signature content;
	char path[PATH_MAX];
	const char *type;
	int root = bc_lookup(name, path) ?: identify(path, &content);

	if (root)
		return root;
	type = strcmp(content.type, "ntfs") ? content.type : "ntfs3";
	for (int tries = BUSY_TRIES;; usleep(BUSY_PAUSE_US)) {
		root = mount_nowhere(type, path, true, attributes);
		/* Join a mount for writing that is there already, through one that only reads. */
		if (root == -EBUSY && is_mounted(path))
			root = mount_nowhere(type, path, false, attributes);
		if (root != -EBUSY || !--tries)
			return root < 0 ? fail_to_mount(root, path, content.type) : root;
	}
}

/* Links on the device lead nowhere else, and a FIFO there holds nothing up. */
static int open_on_device(const struct bc_tab_place *place)
{
	struct open_how how = { .flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd, root = mount_device(place->device);

	if (root < 0)
		return root;
	fd = (int)syscall(SYS_openat2, root, place->file, &how, sizeof(how));
	if (fd < 0)
		fd = bc_fail_errno("cannot open it on that device");
	close(root);
	return fd;
}

static int copy_file(int source, const char *path)
{
	struct stat status;
	ssize_t done;
	int copy;

	if (fstat(source, &status))
		return bc_fail_errno("cannot examine it");
	if (!S_ISREG(status.st_mode) || (uint64_t)status.st_size > COPY_MAX)
		return bc_fail(-EINVAL, "it is not a regular file of at most %s; check the path",
			       bc_size_text(COPY_MAX).text);
	copy = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (copy < 0)
		return bc_fail_errno("cannot keep a copy at %s", path);
	do
		done = sendfile(copy, source, NULL, COPY_MAX);
	while (done > 0);
	if (done < 0)
		done = bc_fail_errno("cannot read it");
	close(copy);
	return (int)done;
}

static int add_copy(struct bc_copies *copies, int source, const char *volume, const char *role)
{
	char *path;

	if (!copies->count)
		copies->folder = mount_nowhere("ramfs", "bcryptsetup", false, INERT);
	if (copies->folder < 0)
		return bc_fail(copies->folder, "cannot mount a ramfs for its copy: %s",
			       strerror(-copies->folder));
	if (asprintf(&path, "/proc/self/fd/%d/%s.%s", copies->folder, volume, role) < 0)
		path = NULL;
	copies->paths[copies->count++] = path;
	return path ? copy_file(source, path) : bc_fail_memory();
}

int bc_copies_fetch(struct bc_copies *copies, const char **file, const char *volume,
		    const char *role)
{
	struct bc_tab_place place;
	int source, err;

	/* A file of that very name, colon and all, is taken as it is. */
	if (!bc_tab_place_parse(&place, *file) || (**file == '/' && !access(*file, F_OK)))
		return 0;
	err = source = open_on_device(&place);
	if (source >= 0) {
		err = add_copy(copies, source, volume, role);
		close(source);
	}
	if (err)
		return bc_fail(err, "%s: %s", *file, bc_error_message());
	*file = copies->paths[copies->count - 1];
	return 0;
}

/* Linux would free its pages as they are. */
static void wipe(const char *path)
{
	static const uint8_t zeros[4096];
	int fd = path ? open(path, O_WRONLY | O_CLOEXEC) : -1;
	struct stat st;

	if (fd < 0)
		return;
	if (!fstat(fd, &st))
		while (st.st_size > 0 && write(fd, zeros, sizeof(zeros)) > 0)
			st.st_size -= (off_t)sizeof(zeros);
	close(fd);
}

void bc_copies_drop(struct bc_copies *copies)
{
	for (size_t i = 0; i < copies->count; i++) {
		wipe(copies->paths[i]);
		free(copies->paths[i]);
	}
	if (copies->count)
		close(copies->folder);
	copies->count = 0;
}
