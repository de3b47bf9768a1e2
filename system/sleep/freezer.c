// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Linux does not sleep while a program waits for a disk, and nothing but the key ends a wait for a
 * locked volume. So programs are stopped before the volumes lock, with the freezer of cgroup v2.
 * An attribute on the cgroup tells ours from those that somebody else has frozen.
 */
#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <syslog.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "lib/device/mounts.h"
#include "lib/device/stack.h"
#include "sleep.h"

#define OURS "trusted.bcryptsetup-frozen"
#define SETTLE_SECONDS 10
#define POLL_US 10000

/* Pass @top and each cgroup under it to @visit, until that is true. */
static bool find_group(const char *top, bool (*visit)(const char *group, void *context),
		       void *context)
{
	FTS *walk = fts_open((char *const[]){ (char *)top, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	bool found = false;

	for (const FTSENT *entry; walk && !found && (entry = fts_read(walk));)
		found = entry->fts_info == FTS_D && visit(entry->fts_path, context);
	if (walk)
		fts_close(walk);
	return found;
}

static bool take_root(const struct bc_mounted *mount, void *root)
{
	return !strcmp(mount->type, "cgroup2") && bc_text_copy(root, PATH_MAX, mount->directory);
}

/* False if there are none. */
static bool each_group(bool (*visit)(const char *group, void *context), void *context)
{
	char root[PATH_MAX];

	return bc_mounts_find(take_root, root) && !find_group(root, visit, context);
}

static FILE *open_in(const char *group, const char *name, const char *mode)
{
	char path[PATH_MAX];

	return bc_text_format(path, sizeof(path), "%s/%s", group, name) ? fopen(path, mode) : NULL;
}

static bool has_line(const char *group, const char *name, const char *start)
{
	FILE *file = open_in(group, name, "re");
	bool found = false;
	char line[64];

	while (file && !found && fgets(line, sizeof(line), file))
		found = bc_text_after(line, start);
	if (file)
		fclose(file);
	return found;
}

static bool set_frozen(const char *group, bool frozen)
{
	FILE *file = open_in(group, "cgroup.freeze", "we");

	return file && !((fputc(frozen ? '1' : '0', file) == EOF) | fclose(file));
}

static bool is_ours(const char *group)
{
	return getxattr(group, OURS, NULL, 0) >= 0;
}

struct process_test {
	bool (*fits)(long pid);
};

static bool has_own_process(const char *group, void *test)
{
	FILE *file = open_in(group, "cgroup.procs", "re");
	bool found = false;
	char line[32];

	while (file && !found && fgets(line, sizeof(line), file))
		found = ((const struct process_test *)test)->fits(strtol(line, NULL, 10));
	if (file)
		fclose(file);
	return found;
}

/* Freezing a group freezes those under it. */
static bool has_process(const char *group, bool (*fits)(long pid))
{
	return find_group(group, has_own_process, &(struct process_test){ fits });
}

static bool has_open(long pid, bool (*fits)(int folder, const char *link, const char *path))
{
	char path[PATH_MAX];
	bool found = false;
	DIR *folder;

	bc_text_format(path, sizeof(path), "/proc/%ld/fd", pid);
	folder = opendir(path);
	for (const struct dirent *entry; folder && !found && (entry = readdir(folder));) {
		ssize_t length = readlinkat(dirfd(folder), entry->d_name, path, sizeof(path) - 1);

		path[MAX(length, 0)] = '\0';
		found = path[0] == '/' && fits(dirfd(folder), entry->d_name, path);
	}
	if (folder)
		closedir(folder);
	return found;
}

/* A FUSE server or a re-encryption: others, and the flush, may wait for it. */
static bool serves_storage(int folder, const char *link, const char *path)
{
	(void)folder, (void)link;
	return !strcmp(path, "/dev/fuse") || !strcmp(path, "/dev/mapper/control");
}

static bool must_run(long pid)
{
	return pid == 1 || pid == getpid() || has_open(pid, serves_storage);
}

static bool freeze(const char *group, void *unused)
{
	const char *name = strrchr(group, '/') + 1;

	(void)unused;
	/* The sleep itself needs these. */
	if (bc_text_after(name, "systemd-") || bc_text_after(name, "bcryptsetup-wake") ||
	    strstr(group, "/system.slice/dbus"))
		return false;
	/* The root cgroup has no cgroup.freeze. */
	if (!has_line(group, "cgroup.procs", "") || !has_line(group, "cgroup.freeze", "0") ||
	    has_process(group, must_run))
		return false;
	if ((setxattr(group, OURS, "1", 1, 0) || !set_frozen(group, true)) && errno != ENOENT)
		report(LOG_WARNING, "cannot stop %s: %s", group, strerror(errno));
	return false;
}

static bool await_frozen(const char *group, void *deadline)
{
	while (is_ours(group) && has_line(group, "cgroup.events", "frozen 0")) {
		if (bc_clock() > *(double *)deadline) {
			report(LOG_ERR,
			       "a program in %s does not stop; if it waits for a locked volume, "
			       "the machine cannot sleep until `bcryptsetup resume`",
			       group);
			break;
		}
		usleep(POLL_US);
	}
	return false;
}

void freezer_stop_programs(void)
{
	if (each_group(freeze, NULL))
		each_group(await_frozen, &(double){ bc_clock() + SETTLE_SECONDS });
	else
		report(LOG_WARNING, "no cgroup2 is mounted, so programs run on, and one that "
				    "touches a locked volume keeps the machine awake");
}

/* The devices that stand on a volume which a sleep has locked. */
static dev_t locked[1024];
static size_t locked_count;

static bool add_device(dev_t devno, void *unused)
{
	(void)unused;
	if (locked_count < ARRAY_SIZE(locked))
		locked[locked_count++] = devno;
	return false;
}

static int add_if_locked(const struct bc_mapping *mapping, void *unused)
{
	if (bc_sleep_has_locked(mapping))
		bc_stack_each_above(mapping->devno, add_device, unused);
	return 0;
}

static bool is_on_locked(int folder, const char *link, const char *path)
{
	struct statx file;
	dev_t devno;

	/* Only what is cached: a server might not answer. */
	if (statx(folder, link, AT_STATX_DONT_SYNC, STATX_TYPE, &file) || S_ISCHR(file.stx_mode))
		return false;
	if (S_ISBLK(file.stx_mode))
		devno = makedev(file.stx_rdev_major, file.stx_rdev_minor);
	else
		devno = bc_mounts_device_of(path, makedev(file.stx_dev_major, file.stx_dev_minor));
	for (size_t i = 0; i < locked_count; i++)
		if (locked[i] == devno)
			return true;
	return false;
}

static bool uses_locked(long pid)
{
	return has_open(pid, is_on_locked);
}

static bool has_terminal(long pid)
{
	char path[64], line[512] = "", *field;
	FILE *file;

	bc_text_format(path, sizeof(path), "/proc/%ld/stat", pid);
	file = fopen(path, "re");
	if (!file)
		return false;
	line[fread(line, 1, sizeof(line) - 1, file)] = '\0';
	fclose(file);
	/* After the name come the state, the parent, the group, the session and the terminal. */
	field = strrchr(line, ')');
	for (int i = 0; field && i < 5; i++)
		field = strchr(field + 1, ' ');
	return field && strtol(field, NULL, 10) != 0;
}

/* A login, the desktop's own services, or a terminal: the passphrase may have to be typed there. */
static bool is_for_typing(const char *group)
{
	return strstr(group, "/session") || strstr(group, "/init.scope") ||
	       has_process(group, has_terminal);
}

static bool thaw(const char *group, void *unused)
{
	(void)unused;
	if (!is_ours(group) ||
	    (locked_count && !is_for_typing(group) && has_process(group, uses_locked)))
		return false;
	if (set_frozen(group, false))
		removexattr(group, OURS);
	else if (errno != ENOENT)
		report(LOG_ERR, "cannot thaw %s: %s", group, strerror(errno));
	return false;
}

/* Those that are kept would soon wait for the volume anyway, and then prevent the next sleep. */
void freezer_thaw(bool keep_users)
{
	locked_count = 0;
	if (keep_users)
		bc_mapping_each(add_if_locked, NULL);
	each_group(thaw, NULL);
}
