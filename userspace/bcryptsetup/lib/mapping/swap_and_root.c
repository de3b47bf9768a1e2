// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mapping/swap_and_root.h"

#include <mntent.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/holder.h"
#include "lib/device/stack.h"
#include "lib/mapping/mounted.h"

/* The programs that unlock, their settings, and the journal, which is written during each sleep. */
static const char *const needed_to_wake[] = { "/usr", "/etc", "/var", "/var/log",
					      "/var/log/journal" };

static int refuse(const struct bc_mapping *mapping, bool swap, bool root)
{
	if (swap)
		return bc_fail(-EBUSY,
			       "%s holds swap, and locking it would hang the machine; keep "
			       "swap on a volume that does not lock",
			       mapping->name);
	if (root)
		return bc_fail(
			-EBUSY,
			"%s holds the root file system, so {bcs_resume()} might be unable to "
			"start; give {BCS_FORCE} if it runs from memory",
			mapping->name);
	return 0;
}

static int fail_unknown(const struct bc_mapping *mapping, const char *next)
{
	return bc_fail(-EBUSY, "cannot tell whether %s holds swap or the root file system: %s; %s",
		       mapping->name, bc_error_message(), bc_words_of(next));
}

int bc_hazard_check_lock(const struct bc_mapping *mapping, bool force)
{
	int err;

	if (!mapping->devno)
		return 0;
	err = refuse(mapping, bc_stack_above(mapping->devno, bc_holder_is_swap),
		     !force && bc_stack_above(mapping->devno, bc_holder_is_root));
	if (!err && !bc_holder_sees_swap())
		return fail_unknown(mapping, "mount /proc and /sys");
	if (!err && !force && !bc_holder_sees_all(mapping->devno))
		return fail_unknown(mapping, "give {BCS_FORCE} if it holds neither");
	return err;
}

int bc_hazard_check_cut(const struct bc_mapping *mapping)
{
	/* Without its device, whatever is on it is lost already. */
	if (!mapping->devno || mapping->state == BC_MAPPING_DISCONNECTED)
		return 0;
	if (bc_stack_above(mapping->devno, bc_holder_is_swap) ||
	    bc_stack_above(mapping->devno, bc_holder_is_root))
		return bc_fail(
			-EBUSY,
			"%s holds active swap or the root file system, which {BCS_FORCE} would crash; release it first",
			mapping->name);
	/* Swap on a locked volume is out of reach as it is, and this may be the only way out. */
	if (mapping->state == BC_MAPPING_ACTIVE && !bc_holder_sees_all(mapping->devno))
		return fail_unknown(mapping, "release it, and close it without {BCS_FORCE}");
	return 0;
}

/* Whether @source, as in root= or /etc/fstab, stands for the cleartext. */
static bool is_named_by(const char *source, const struct bc_mapping *mapping,
			const struct bc_signature *content)
{
	return !strcmp(source, mapping->path) ||
	       !strcasecmp(bc_text_after(source, "UUID=") ?: "-", content->uuid) ||
	       !strcmp(bc_text_after(source, "LABEL=") ?: "\n", content->label);
}

/* 1 if it is, and 0 if not. */
static int is_boot_root(const struct bc_mapping *mapping, const struct bc_signature *content)
{
	FILE *file = fopen("/proc/cmdline", "re");
	char line[4096] = "", *rest = line;
	bool known = file && fgets(line, sizeof(line), file);
	const char *word, *root;

	if (file)
		fclose(file);
	if (!known) {
		bc_error_set("/proc/cmdline cannot be read");
		return fail_unknown(mapping, "give {BCS_FORCE} if it holds neither");
	}
	while ((word = strsep(&rest, " \n"))) {
		root = bc_text_after(word, "root=");
		if (root && is_named_by(root, mapping, content))
			return 1;
	}
	return 0;
}

static bool is_swap_area(const struct bc_signature *content)
{
	return !strcmp(content->type, "swap") || !strcmp(content->type, "swsuspend");
}

int bc_hazard_check_timeout(const struct bc_mapping *mapping, const struct bc_signature *content,
			    bool force)
{
	int root;

	if (!force && !strcmp(content->type, "LVM2_member"))
		return bc_fail(
			-EBUSY,
			"%s holds LVM volumes; give {BCS_FORCE} if none of them is swap or the root file system",
			mapping->name);
	root = force ? 0 : is_boot_root(mapping, content);
	return refuse(mapping, is_swap_area(content), root > 0) ?: root;
}

static int refuse_sleep(const char *name, const char *what)
{
	return bc_fail(-EBUSY,
		       "%s holds %s, which the machine needs to wake; only a data volume can have "
		       "{BCS_LOCK_ON_SLEEP}",
		       name, strcmp(what, "/") ? what : "the root file system");
}

int bc_hazard_check_sleep_at(const char *name, const char *directory)
{
	bool needed = !strcmp(directory, "/");

	for (size_t i = 0; i < ARRAY_SIZE(needed_to_wake); i++)
		needed |= !strcmp(directory, needed_to_wake[i]);
	return needed ? refuse_sleep(name, directory) : 0;
}

static int check_fstab(const struct bc_mapping *mapping, const struct bc_signature *content)
{
	FILE *file = setmntent("/etc/fstab", "re");
	char line[2 * PATH_MAX];
	struct mntent entry;
	int err = 0;

	while (file && !err && getmntent_r(file, &entry, line, sizeof(line)))
		if (is_named_by(entry.mnt_fsname, mapping, content))
			err = bc_hazard_check_sleep_at(mapping->name, entry.mnt_dir);
	if (file)
		endmntent(file);
	return err;
}

int bc_hazard_check_sleep_later(const struct bc_mapping *mapping,
				const struct bc_signature *content)
{
	int root;

	if (is_swap_area(content))
		return refuse_sleep(mapping->name, "swap");
	root = is_boot_root(mapping, content);
	if (root < 0)
		return bc_fail(root,
			       "cannot tell whether %s holds the root file system; mount /proc",
			       mapping->name);
	return root ? refuse_sleep(mapping->name, "/") : check_fstab(mapping, content);
}

int bc_hazard_check_sleep(const struct bc_mapping *mapping)
{
	if (bc_stack_above(mapping->devno, bc_holder_is_root))
		return refuse_sleep(mapping->name, "/");
	if (bc_stack_above(mapping->devno, bc_holder_is_swap))
		return refuse_sleep(mapping->name, "swap");
	for (size_t i = 0; i < ARRAY_SIZE(needed_to_wake); i++)
		if (bc_mount_holds(mapping, needed_to_wake[i]))
			return refuse_sleep(mapping->name, needed_to_wake[i]);
	return 0;
}
