// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mount/mount.h"

#include <dirent.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "lib/device/mounts.h"
#include "lib/device/processes.h"
#include "lib/device/signature.h"
#include "lib/mapping/mounted.h"
#include "lib/mount/driver.h"
#include "lib/mount/exfat_survey.h"
#include "lib/mount/owner.h"

/* For its last writes and their flush, on a slow stick. */
#define DRIVER_PATIENCE_SECONDS 300
#define POLL_US 20000

int bc_mount_check(const char *path, char directory[PATH_MAX])
{
	char found[PATH_MAX];
	struct stat st;

	if (!realpath(path, directory) || stat(directory, &st))
		return bc_fail(-EINVAL, "cannot mount at %s: %s; give a folder that exists", path,
			       strerror(errno));
	if (!S_ISDIR(st.st_mode))
		return bc_fail(-EINVAL, "cannot mount at %s: it is not a folder; give one", path);
	if (bc_mount_source(directory, found))
		return bc_fail(-EBUSY, "%s is mounted at %s; unmount it, or choose another folder",
			       found, path);
	if (geteuid() == 0)
		return 0;
	if (access(directory, W_OK | X_OK))
		return bc_fail(-EACCES,
			       "cannot mount at %s: permission denied; give a folder of your own",
			       path);
	return bc_driver_check_any();
}

static int identify(const struct bc_mapping *mapping, struct bc_signature *content)
{
	struct bc_device *cleartext;
	int err = bc_device_open(&cleartext, mapping->path, BC_DEVICE_READ);

	err = err ?: bc_signature_find(cleartext, content);
	bc_device_close(cleartext);
	if (err || (content->type[0] && !content->partition_table))
		return err;
	if (content->partition_table)
		return bc_fail(
			-ENODEV,
			"%s holds a partition table, not a file system; use {bcs_open()} instead",
			mapping->device);
	return bc_fail(
		-ENODEV,
		"%s holds no file system that is known here. If it held files, write nothing yet: "
		"after a re-encryption or with another volume's header, the key is wrong, and only "
		"the right header helps; otherwise run fsck on a copy. If it is new, use {bcs_open()} and "
		"run mkfs",
		mapping->device);
}

static bool has_no_owners(const char *type)
{
	return !strcmp(type, "vfat") || !strcmp(type, "exfat") || !strcmp(type, "ntfs");
}

static int is_twin(const struct bc_mapping *other, void *wanted)
{
	const struct bc_mapping *mapping = wanted;

	return mapping->layout.uuid[0] && !strcmp(other->layout.uuid, mapping->layout.uuid) &&
	       strcmp(other->name, mapping->name) != 0;
}

/* Whether a copy of it is open too, and so has a file system with the same UUID. */
static bool has_twin(const struct bc_mapping *mapping)
{
	return bc_mapping_each(is_twin, (void *)mapping) > 0;
}

static bool has_journal(const char *type)
{
	return !strcmp(type, "ext3") || !strcmp(type, "ext4") || !strcmp(type, "xfs");
}

/* The user's options come last, and so they win. */
static int list_options(char list[BC_MOUNT_OPTIONS_MAX], const struct bc_mapping *mapping,
			const char *type, bool skip_journal, const char *options)
{
	struct bc_owner owner = bc_owner_invoking();
	char ours[64] = "";

	if (geteuid() == 0 && has_no_owners(type))
		bc_text_format(ours, sizeof(ours), ",uid=%u,gid=%u,umask=077", owner.user,
			       owner.group);
	else if (!strcmp(type, "xfs") && has_twin(mapping))
		bc_text_copy(ours, sizeof(ours), ",nouuid");
	if (!bc_text_format(list, BC_MOUNT_OPTIONS_MAX - 1, "nosuid,nodev%s%s%s%s%s",
			    mapping->read_only ? ",ro" : "", skip_journal ? ",norecovery" : "",
			    ours, options ? "," : "", options ?: ""))
		return bc_fail(-EINVAL, "the mount options are too long");
	return 0;
}

static bool has_files(const char *directory)
{
	DIR *folder = opendir(directory);
	unsigned int count = 0;

	if (!folder)
		return false;
	while (count <= 2 && readdir(folder))
		count++;
	closedir(folder);
	return count > 2;
}

static int run_kernel_mount(const struct bc_mapping *mapping, const char *type,
			    const char *directory, const char *options)
{
	int err = bc_process_run((const char *const[]){ "mount", "-t", type, "-o", options,
							mapping->path, directory, NULL });

	return err ? bc_fail(err, "cannot mount %s: %s", mapping->device, bc_error_message()) : 0;
}

static int run_mount(const struct bc_mapping *mapping, const char *type, const char *directory,
		     bool skip_journal, const char *options)
{
	char list[BC_MOUNT_OPTIONS_MAX], mounted[PATH_MAX];
	int err = list_options(list, mapping, type, skip_journal, options);

	if (err)
		return err;
	if (geteuid() == 0)
		err = run_kernel_mount(mapping, type, directory, list);
	else
		err = bc_driver_mount(mapping, type, directory, list);
	if (err)
		return err;
	/* Some failures of the driver, and `nofail`, end in success. */
	if (bc_mount_find(mapping, mounted))
		return 0;
	if (geteuid() != 0 && has_files(directory))
		return bc_fail(-EIO, "cannot mount at %s: without root, it must be an empty folder",
			       directory);
	return bc_fail(-EIO, "cannot mount %s; check the options, or use {bcs_open()} and run fsck",
		       mapping->device);
}

/* The kernel says so only in its log. */
static void warn_if_dirty(const struct bc_mapping *mapping)
{
	bool dirty;

	if (!mapping->read_only && !bc_exfat_is_dirty(mapping->path, &dirty) && dirty)
		bc_warn("%s was not unmounted cleanly, and new files could overwrite others; first "
			"unmount it, use {bcs_open()}, and run `fsck.exfat -p`",
			mapping->device);
}

int bc_mount(const struct bc_mapping *mapping, const char *directory, const char *options)
{
	struct bc_signature content;
	int err = identify(mapping, &content);

	if (err)
		return err;
	/*
	 * btrfs would take the copy for a second path to the same device, and might write to
	 * either.
	 */
	if (!strcmp(content.type, "btrfs") && has_twin(mapping))
		return bc_fail(
			-EBUSY,
			"a copy of %s is open, and btrfs cannot tell the two apart; close that "
			"first",
			mapping->device);
	if (geteuid() == 0 && !strcmp(content.type, "exfat"))
		warn_if_dirty(mapping);
	err = run_mount(mapping, content.type, directory, false, options);
	if (err && mapping->read_only && has_journal(content.type)) {
		err = run_mount(mapping, content.type, directory, true, options);
		if (!err)
			bc_warn("%s was not unmounted cleanly, and its journal cannot be replayed "
				"read-only; the latest changes may be missing until it is mounted "
				"for writing",
				mapping->device);
	}
	if (err)
		return err;
	if (!mapping->devno && bc_timeouts_set(&mapping->timeouts))
		bc_warn("without root, cached files in %s stay readable after a timeout",
			directory);
	return 0;
}

/* Without looking at its last part, which may be a mount that no longer answers. */
static bool resolve_parent(const char *path, char resolved[PATH_MAX])
{
	char parent[PATH_MAX], last[PATH_MAX], real[PATH_MAX];

	return bc_text_copy(parent, sizeof(parent), path) &&
	       bc_text_copy(last, sizeof(last), path) && realpath(dirname(parent), real) &&
	       bc_text_format(resolved, PATH_MAX, "%s/%s", real[1] ? real : "", basename(last));
}

int bc_mount_find_mapping(const char *name, struct bc_mapping *mapping)
{
	char directory[PATH_MAX], source[PATH_MAX];
	bool mounted = (resolve_parent(name, directory) && bc_mount_source(directory, source)) ||
		       (realpath(name, directory) && bc_mount_source(directory, source));
	int err = mounted && source[0] != '/' ? -ENODEV :
						bc_mapping_find(mounted ? source : name, mapping);

	if (err == -ENODEV && geteuid() == 0 && bc_mapping_is_foreign(mounted ? source : name))
		return err;
	/* Each user sees only their own volumes, and root is no exception. */
	if (err == -ENODEV && mounted)
		return bc_fail(err,
			       "what is mounted at %s is no open volume of yours; run this as the "
			       "user who mounted it, or if it is no volume, use umount(8)",
			       name);
	if (err == -ENODEV)
		return bc_fail(err,
			       "no volume is mounted at %s by this user; {bcs_list()} shows what "
			       "you have open, and {bcs_close()} closes it",
			       name);
	return err;
}

/* The unmount does not wait for the driver, which only then writes what it has cached. */
static void await_driver(const struct bc_mapping *mapping)
{
	double deadline = bc_clock() + DRIVER_PATIENCE_SECONDS;

	do
		usleep(POLL_US);
	while (bc_process_named_has(BC_MOUNT_DRIVERS, mapping->path) && bc_clock() < deadline);
}

/* The driver has nobody to tell when a write from its cache fails, but the server counts those. */
static int check_driver(const struct bc_mapping *mapping)
{
	struct bc_mapping now;

	if (mapping->read_only || bc_mapping_find(mapping->name, &now) || !now.errors)
		return 0;
	return bc_fail(-EIO, "I/O to %s failed while it was mounted%s", mapping->device,
		       bc_mount_fullness(mapping));
}

struct inner_mount {
	uint64_t parent;
	char directory[PATH_MAX];
};

static bool take_inner(const struct bc_mounted *mount, void *context)
{
	struct inner_mount *inner = context;

	return mount->parent == inner->parent &&
	       bc_text_copy(inner->directory, sizeof(inner->directory), mount->directory);
}

static int fail_in_use(const char *directory)
{
	struct inner_mount inner = { .parent = bc_mounts_id_at(directory) };
	char user[BC_MESSAGE_MAX];

	if (bc_mounts_find(take_inner, &inner))
		return bc_fail(
			-EBUSY,
			"%s is in use by the mount at %s; unmount that first, or give {BCS_FORCE}",
			directory, inner.directory);
	if (bc_process_with_path(directory, user, sizeof(user)))
		return bc_fail(
			-EBUSY,
			"%s is in use, and %s; leave it and close its files (`fuser -vm` lists "
			"them), or give {BCS_FORCE}",
			directory, user);
	return bc_fail(-EBUSY,
		       "%s is in use, perhaps by a loop device or another user's program; "
		       "release it, or give {BCS_FORCE}",
		       directory);
}

int bc_unmount(const struct bc_mapping *mapping)
{
	char directory[PATH_MAX];
	struct bc_failure lost = { 0 };
	int err = 0;

	if (mapping->state == BC_MAPPING_LOCKED && bc_mount_find(mapping, directory))
		return bc_fail(
			-EBUSY,
			"%s is locked, so it cannot be written; run {bcs_resume(%s)}, or give {BCS_FORCE} to lose what is still unwritten",
			directory, mapping->name);
	while (!err && bc_mount_find(mapping, directory)) {
		if (bc_mount_check_uncovered(mapping, directory))
			return -EBUSY;
		/* An unmount does not tell of writes that failed. */
		if (mapping->devno && bc_mount_sync(mapping, directory))
			lost = bc_failure_save(-EIO);
		err = bc_mount_detach(directory, false);
	}
	if (err == -EBUSY)
		return fail_in_use(directory);
	if (!err && !mapping->devno) {
		await_driver(mapping);
		if (check_driver(mapping))
			lost = bc_failure_save(-EIO);
	}
	err = err ?: bc_mapping_close(mapping, BC_CLOSE_IF_UNUSED);
	if (err && lost.err)
		bc_warn("%s; recent changes may be lost, so run fsck", lost.message);
	if (!err && lost.err)
		return bc_fail(-EIO,
			       "%s; it is closed now, but recent changes may be lost, so run fsck",
			       lost.message);
	return err;
}
