// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mapping/swap_and_root.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/holder.h"
#include "lib/device/signature.h"
#include "lib/device/stack.h"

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
		if (root && (!strcmp(root, mapping->path) ||
			     !strcasecmp(bc_text_after(root, "UUID=") ?: "-", content->uuid) ||
			     !strcmp(bc_text_after(root, "LABEL=") ?: "\n", content->label)))
			return 1;
	}
	return 0;
}

int bc_hazard_check_timeout(const struct bc_mapping *mapping, bool force)
{
	struct bc_signature content;
	struct bc_device *cleartext;
	int root, err = bc_device_open(&cleartext, mapping->path, BC_DEVICE_READ);

	if (!err)
		err = bc_signature_find(cleartext, &content);
	bc_device_close(cleartext);
	if (!err && !force && !strcmp(content.type, "LVM2_member"))
		return bc_fail(
			-EBUSY,
			"%s holds LVM volumes; give {BCS_FORCE} if none of them is swap or the root file system",
			mapping->name);
	if (err)
		return err;
	root = force ? 0 : is_boot_root(mapping, &content);
	return refuse(mapping, !strcmp(content.type, "swap") || !strcmp(content.type, "swsuspend"), root > 0) ?:
		       root;
}
