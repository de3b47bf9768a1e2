// SPDX-License-Identifier: GPL-2.0-or-later
/* docs/backends.md says why these drivers, and not others. */
#include "lib/mount/driver.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "lib/mapping/mounted.h"
#include "lib/mount/exfat_survey.h"

#define EXFAT_FUSE "mount.exfat-fuse"
#define GRUB_MOUNT "grub-mount"
#define LIST_MAX (BC_MOUNT_OPTIONS_MAX + 2 * PATH_MAX + 64)

struct job {
	const struct bc_mapping *mapping;
	const char *directory;
	char source[2 * PATH_MAX]; /* the mapping's path, as the value of an option */
	/* FUSE refuses the options that say who owns the files, so they are kept apart. */
	char options[BC_MOUNT_OPTIONS_MAX], owners[BC_MOUNT_OPTIONS_MAX];
	bool read_only;
};

static bool is_installed(const char *program)
{
	char path[PATH_MAX];

	return bc_process_find(program, path, sizeof(path));
}

int bc_driver_check_any(void)
{
	if (is_installed(BC_FUSE2FS) || is_installed(EXFAT_FUSE) || is_installed(GRUB_MOUNT))
		return 0;
	return bc_fail(-ENOENT,
		       "mounting without root needs " BC_FUSE2FS " for ext4, or exfat-fuse "
		       "for exFAT; install it, or use {bcs_export()}");
}

static int run(const struct job *job, const char *const argv[], int fd)
{
	int err = bc_process_read(argv, fd, NULL, NULL);
	const char *why = bc_error_message();

	/* What env(1) has run names itself. */
	return err ? bc_fail(err, "cannot mount %s: %s", job->mapping->device,
			     bc_text_after(why, "env failed: ") ?: why) :
		     0;
}

/* Whoever has the key can read it all, so file owners from another machine must not keep them out. */
static int mount_ext(const struct job *job, const char *options)
{
	char list[LIST_MAX];

	if (!is_installed(BC_FUSE2FS))
		return bc_fail(-ENOENT, "mounting without root needs " BC_FUSE2FS
					"; install it, or use {bcs_export()}");
	bc_text_format(list, sizeof(list), "fakeroot,%s", options);
	return run(job,
		   (const char *const[]){ BC_FUSE2FS, job->mapping->path, job->directory, "-o",
					  list, NULL },
		   -1);
}

static int receive_fd(int socket, int *fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(*fd))], byte;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &byte, 1 },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};

	if (recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) != 1 ||
	    !CMSG_FIRSTHDR(&message))
		return bc_fail(-EIO,
			       "fusermount3 did not hand over /dev/fuse; install fuse3 again");
	memcpy(fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(*fd));
	return 0;
}

/* As libfuse's fuse_open_channel(), which would print its errors. */
static int open_channel(const struct job *job, const char *options, int *fd)
{
	int pair[2], err;

	/* With it, fusermount3 would not end until the driver has, which is still to be started. */
	if (strstr(options, ",auto_unmount,"))
		return bc_fail(-EINVAL,
			       "cannot mount %s: exFAT does not take auto_unmount; leave it out",
			       job->mapping->device);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		return bc_fail_errno("cannot make a socket");
	err = run(job, (const char *const[]){ "env", "_FUSE_COMMFD=3", "fusermount3", "-o", options, "--", job->directory, NULL }, pair[1]) ?:
		      receive_fd(pair[0], fd);
	close(pair[0]);
	close(pair[1]);
	return err;
}

/*
 * By itself, exfat-fuse asks for the options blkdev and allow_other, which are for root. So we make
 * an ordinary mount, and pass it as /dev/fd/N, which libfuse 3 takes in the place of a folder.
 */
static int run_exfat_fuse(const struct job *job)
{
	const char *mode = job->read_only ? "ro" : "rw";
	char fuse[LIST_MAX], driver[LIST_MAX];
	sigset_t mask = bc_signals_hold();
	int fd = -1, err;

	bc_text_format(fuse, sizeof(fuse),
		       "%s%s,default_permissions,subtype=" BC_EXFAT_SUBTYPE ",fsname=%s",
		       job->options, mode, job->source);
	/* Here the first of two wins. */
	bc_text_format(driver, sizeof(driver), "%s%sumask=077,%s", job->owners,
		       strstr(job->options, ",noatime,") ? "noatime," : "", mode);
	err = open_channel(job, fuse, &fd);
	if (!err) {
		err = run(job,
			  (const char *const[]){ EXFAT_FUSE, "-o", driver, job->mapping->path,
						 "/dev/fd/3", NULL },
			  fd);
		close(fd);
	}
	if (err && fd >= 0) {
		struct bc_failure failure = bc_failure_save(err);

		bc_mount_detach(job->directory, true);
		bc_failure_restore(&failure);
	}
	bc_signals_release(&mask);
	return err;
}

static void find_libfuse3(char *line, void *found)
{
	*(bool *)found |= strstr(line, "(libfuse3)") != NULL;
}

static bool has_usable_exfat_fuse(void)
{
	bool found = false;

	return !bc_process_read((const char *const[]){ EXFAT_FUSE, "-V", NULL }, -1, find_libfuse3,
				&found) &&
	       found;
}

static int run_grub_mount(const struct job *job)
{
	char list[LIST_MAX];

	if (job->owners[0])
		bc_warn(GRUB_MOUNT " ignores owners and masks; only you can read the files");
	bc_text_format(list, sizeof(list), "-o%sro,fsname=%s", job->options, job->source);
	return run(job,
		   (const char *const[]){ GRUB_MOUNT, job->mapping->path, job->directory, "--",
					  list, NULL },
		   -1);
}

static int mount_exfat_read_only(const struct job *job)
{
	const char *device = job->mapping->device;
	char name[BC_EXFAT_NAME_SIZE];
	int err;

	if (!is_installed(GRUB_MOUNT))
		return bc_fail(-EPERM,
			       "%s holds exfat; run as root, or install exfat-fuse 1.4 or later "
			       "(Debian 13), or to read it only, " GRUB_MOUNT " (grub-common)",
			       device);
	err = run_grub_mount(job);
	if (err)
		return err;
	if (!job->read_only)
		bc_warn("%s is mounted read-only: writing exFAT needs root, or exfat-fuse 1.4 or "
			"later (Debian 13)",
			device);
	if (bc_exfat_find_unwritten(job->mapping->path, name))
		bc_warn("%s: %s, so files may be missing or wrong", device, bc_error_message());
	else if (*name)
		bc_warn("the end of \"%s\", and perhaps of other files, was never written; there " GRUB_MOUNT
			" shows noise and not zeros, so copy such files as root",
			name);
	return 0;
}

#define RUN_FSCK \
	"unmount it, use {bcs_open()}, and run `/sbin/fsck.exfat -p` on the path that is printed"

/* Fails with the reason why exfat-fuse must not write, and the remedy. */
static int check_exfat_fuse_may_write(const char *path)
{
	char name[BC_EXFAT_NAME_SIZE];
	bool dirty;

	if (bc_exfat_is_dirty(path, &dirty) || (!dirty && bc_exfat_find_unwritten(path, name)))
		return bc_fail(-EIO, "%s; to write, " RUN_FSCK, bc_error_message());
	/*
	 * The driver writes its map of used clusters only when it is flushed. After a crash, new
	 * files would be put over those that the map has missed.
	 */
	if (dirty)
		return bc_fail(-EIO, "it was not unmounted cleanly; to write, " RUN_FSCK);
	/* A write past such an end makes it count as written, but does not zero it. */
	if (*name)
		return bc_fail(
			-EIO,
			"the end of \"%s\" was never written, and exfat-fuse could corrupt it; "
			"as root, replace that file with a copy made by `cp --sparse=never`",
			name);
	return 0;
}

static int mount_exfat(struct job *job)
{
	struct bc_failure unsafe;
	int err;

	if (!has_usable_exfat_fuse())
		return mount_exfat_read_only(job);
	unsafe = bc_failure_save(job->read_only ? 0 :
						  check_exfat_fuse_may_write(job->mapping->path));
	job->read_only |= unsafe.err != 0;
	err = run_exfat_fuse(job);
	if (!err && unsafe.err)
		bc_warn("%s is mounted read-only: %s", job->mapping->device, unsafe.message);
	return err;
}

static int mount_fat(const struct job *job)
{
	int err;

	if (!is_installed(GRUB_MOUNT))
		return bc_fail(-EPERM,
			       "%s holds vfat; run as root, or to read it only, install " GRUB_MOUNT
			       " (grub-common)",
			       job->mapping->device);
	err = run_grub_mount(job);
	if (!err && !job->read_only)
		bc_warn("%s is mounted read-only: writing FAT needs root", job->mapping->device);
	return err;
}

/* Each list is empty or ends with a comma, and has room for all of @options. */
static void sort_options(struct job *job, const char *options)
{
	char copy[BC_MOUNT_OPTIONS_MAX], *rest = copy, *option;
	char *others = job->options, *owners = job->owners;

	bc_text_copy(copy, sizeof(copy) - 1, options);
	while ((option = strsep(&rest, ","))) {
		char name[8] = "";

		memcpy(name, option, MIN(strcspn(option, "="), sizeof(name) - 1));
		if (bc_text_is_choice("ro|rw", option))
			job->read_only = job->mapping->read_only || !strcmp(option, "ro");
		else if (bc_text_is_choice("uid|gid|umask|dmask|fmask", name))
			owners = stpcpy(stpcpy(owners, option), ",");
		else if (*option)
			others = stpcpy(stpcpy(others, option), ",");
	}
}

static void escape(char *value, const char *text)
{
	for (; *text; *value++ = *text++)
		if (*text == ',' || *text == '\\')
			*value++ = '\\';
}

int bc_driver_mount(const struct bc_mapping *mapping, const char *type, const char *directory,
		    const char *options)
{
	struct job job = { .mapping = mapping, .directory = directory };

	if (bc_text_after(type, "ext"))
		return mount_ext(&job, options);
	escape(job.source, mapping->path);
	sort_options(&job, options);
	if (!strcmp(type, "exfat"))
		return mount_exfat(&job);
	if (!strcmp(type, "vfat"))
		return mount_fat(&job);
	return bc_fail(-EPERM,
		       "%s holds %s, and only ext2, ext3, ext4, exFAT and FAT mount without root; "
		       "run as root, or use {bcs_open()} or {bcs_export()}",
		       mapping->device, type);
}
