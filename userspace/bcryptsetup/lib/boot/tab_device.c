// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/tab_device.h"

#include <mntent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/sysfs.h"
#include "lib/mapping/mapping.h"

bool bc_tab_opened_early(const char *name)
{
	char mark[PATH_MAX];

	return bc_text_format(mark, sizeof(mark), "/run/bcryptsetup-initramfs/%s", name) &&
	       !access(mark, F_OK);
}

static dev_t block_device_at(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISBLK(status.st_mode) ? status.st_rdev : 0;
}

struct search {
	const char *name;
	dev_t source;
};

/* The source counts too, because a rescue system may have opened it under another name. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as devices are stacked */
static bool rests_on(dev_t devno, void *context)
{
	const struct search *search = context;
	char name[BC_NAME_MAX + 1];

	return devno == search->source ||
	       (bc_sysfs_text(devno, "dm/name", name, sizeof(name)) &&
		!strcmp(name, search->name)) ||
	       bc_sysfs_find(devno, "slaves", rests_on, context);
}

bool bc_tab_is_under(const struct bc_tab_entry *entry, const char *path)
{
	const char *name = bc_text_after(path, "/dev/mapper/");
	struct search search = { .name = entry->name };
	dev_t top = block_device_at(path);
	char source[PATH_MAX];

	if (name && !strcmp(name, entry->name))
		return true;
	bc_tab_device_path(entry->device, source);
	search.source = block_device_at(source);
	return top && top != search.source && rests_on(top, &search);
}

int bc_tab_refuse_sleep(const struct bc_tab_entry *entry, const char *what)
{
	return bc_fail(
		-EINVAL,
		"%s holds %s, so lock-on-sleep would hang the machine; leave that option out",
		entry->name, what);
}

static int check_sleep_by(const struct bc_tab_entry *entry, const char *table)
{
	FILE *file = setmntent(table, "re");
	char text[2 * PATH_MAX], path[PATH_MAX];
	struct mntent row;
	int err = 0;

	while (file && !err && getmntent_r(file, &row, text, sizeof(text))) {
		const char *what = !strcmp(row.mnt_type, "swap") ? "swap" :
				   !strcmp(row.mnt_dir, "/")	 ? "the root file system" :
				   !strcmp(row.mnt_dir, "/usr")	 ? "/usr" :
								   NULL;

		bc_tab_device_path(row.mnt_fsname, path);
		if (what && bc_tab_is_under(entry, path))
			err = bc_tab_refuse_sleep(entry, what);
	}
	if (file)
		endmntent(file);
	return err;
}

int bc_tab_check_sleep(const struct bc_tab_entry *entry)
{
	if (!entry->options[BC_TAB_LOCK_ON_SLEEP])
		return 0;
	return check_sleep_by(entry, "/etc/fstab") ?: check_sleep_by(entry, "/proc/self/mounts");
}

struct audit {
	const struct bc_tab *tab;
	char name[BC_NAME_MAX + 1]; /* of the volume without a line */
};

static bool has_line(const struct bc_tab *tab, const char *name, dev_t devno)
{
	for (size_t i = 0; i < tab->count; i++) {
		struct search search = { .name = "" };
		char source[PATH_MAX];

		bc_tab_device_path(tab->entries[i].device, source);
		search.source = block_device_at(source);
		if (!strcmp(tab->entries[i].name, name) ||
		    bc_sysfs_find(devno, "slaves", rests_on, &search))
			return true;
	}
	return false;
}

/* A volume of another format that a rescue system opened with our tool may be crypttab's. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as devices are stacked */
static bool lacks_line(dev_t devno, void *context)
{
	struct audit *audit = context;
	char uuid[BC_NAME_MAX + 2];

	return (bc_sysfs_text(devno, "dm/name", audit->name, sizeof(audit->name)) &&
		bc_sysfs_text(devno, "dm/uuid", uuid, sizeof(uuid)) &&
		(bc_text_after(uuid, "BCRYPT-bcrypt-") || bc_tab_opened_early(audit->name)) &&
		!has_line(audit->tab, audit->name, devno)) ||
	       bc_sysfs_find(devno, "slaves", lacks_line, context);
}

static bool is_only_on_bad_lines(const struct bc_tab *tab, const char *name)
{
	for (size_t i = 0; i < tab->note_count; i++)
		if (tab->notes[i].name && !strcmp(tab->notes[i].name, name))
			return !bc_tab_find(tab, name);
	return false;
}

int bc_tab_check_covers(const struct bc_tab *tab, const char *path)
{
	const char *name = bc_text_after(path, "/dev/mapper/");
	struct audit audit = { .tab = tab };
	dev_t top = block_device_at(path);

	if (top && lacks_line(top, &audit))
		name = audit.name;
	else if (!name || !is_only_on_bad_lines(tab, name))
		return 0;
	return bc_fail(-ENOENT,
		       "the system could not boot, since %s has no good line for %s; see "
		       "{bcs_check_tab()}",
		       tab->path, name);
}
