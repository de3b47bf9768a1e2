// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/stick/name.h"

#include <regex.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/process.h"
#include "lib/device/device.h"

/* To Windows these are devices, whatever their extension. */
#define DEVICES "^(con|conin\\$|conout\\$|prn|aux|nul|(com|lpt)([0-9]|¹|²|³)) *(\\.|$)"

/* Linux writes some of these names to FAT and exFAT, and all of them to NTFS. */
static int check_for_windows(const char *name)
{
	regex_t devices;
	bool is_device;

	if (regcomp(&devices, DEVICES, REG_EXTENDED | REG_ICASE | REG_NOSUB))
		return bc_fail_memory();
	is_device = !regexec(&devices, name, 0, NULL, 0);
	regfree(&devices);
	if (is_device)
		return bc_fail(-EINVAL, "Windows takes %s for a device; give another {device}",
			       name);
	for (const char *at = name; *at; at++)
		if ((unsigned char)*at < ' ')
			return bc_fail(
				-EINVAL,
				"Windows allows no tab or other control character in a name; give another {device}");
	if (!*name || strpbrk(name, "\"*:<>?\\|") || strchr(". ", name[strlen(name) - 1]))
		return bc_fail(-EINVAL,
			       "Windows cannot open a file named \"%s\"; leave out \"*:<>?\\| and "
			       "any dot or blank at the end",
			       name);
	return 0;
}

/* Only a trial tells which names a file system takes. */
static int try_creating(const char *file)
{
	sigset_t mask = bc_signals_hold();
	struct bc_device *trial;
	int err = bc_device_open(&trial, file, BC_DEVICE_CREATE);

	if (!err)
		bc_device_unlink(trial);
	bc_device_close(trial);
	bc_signals_release(&mask);
	if (err == -EINVAL || err == -EILSEQ)
		return bc_fail(-EINVAL,
			       "%s: the stick cannot hold that name; give another {device}", file);
	return err;
}

int bc_stick_name_check(const char *file)
{
	struct stat st;

	if (!lstat(file, &st))
		return bc_fail(-EEXIST,
			       "%s already exists, and is never overwritten; for another volume, "
			       "give another {device}",
			       file);
	return check_for_windows(basename(file)) ?: try_creating(file);
}
