// SPDX-License-Identifier: GPL-2.0-or-later
/* `header-backup` and `header-restore`. */
#include "lib/volume/backup.h"

#include <unistd.h>

#include "cli/device.h"
#include "cli/needed.h"
#include "cli/prompt.h"
#include "cli/volume/unlock.h"
#include "cli/volume/verbs.h"
#include "base/error.h"
#include "lib/device/claim.h"

static struct cli_option opt_backup_file = {
	.name = "header-backup-file",
	.kind = CLI_PATH,
	.value_name = "FILE",
	.help = "the backup",
};

static int require_file(const struct cli_call *call)
{
	return opt_backup_file.given ?
		       0 :
		       bc_fail(-EINVAL, "%s needs --header-backup-file FILE", call->verb);
}

static int back_up(struct bc_volume *volume)
{
	struct bc_device *file;
	int err = bc_device_open(&file, opt_backup_file.text, BC_DEVICE_CREATE);

	if (err)
		return err;
	err = bc_volume_back_up(volume, file);
	if (err)
		bc_device_unlink(file);
	bc_device_close(file);
	return err;
}

static int run_header_backup(const struct cli_call *call)
{
	struct bc_volume *volume = NULL;
	int err = require_file(call) ?: cli_volume_load(&volume, call->operands[0], BC_DEVICE_READ);

	if (!err && (cli_key_given() || !bc_volume_bands_agree(volume))) {
		err = cli_volume_unlock(volume);
	} else if (!err) {
		cli_warn_of_unused_key_options();
		cli_volume_warn_of_bands(volume);
	}
	return cli_volume_close(volume, err ?: back_up(volume));
}

const struct cli_verb verb_header_backup = {
	.name = "header-backup",
	.alias = "luksHeaderBackup",
	.operands = "DEV",
	.summary = "copy the four bands to a new file",
	.details = "It needs no key, unless the bands differ. "
		   "The backup opens the data with --header and any key that it "
		   "holds, even after that key is removed or the volume is erased.",
	.example = "bcryptsetup header-backup /dev/sdb1 --header-backup-file sdb1.header",
	.options = CLI_OPTIONS(&opt_backup_file, &opt_header, &opt_partition, &opt_force,
			       CLI_UNLOCK_OPTIONS),
	.run = run_header_backup,
};

static int restore_onto(const struct bc_restore *restore)
{
	const char *path = restore->device->path, *backup = restore->backup->device->path;
	int err = bc_device_claim(restore->device) ?: bc_volume_check_restore(restore);

	if (!err && restore->device->size)
		err = cli_confirm(false,
				  "this replaces the header and the keys of %s with those in %s",
				  path, backup);
	if (!err)
		err = bc_volume_restore(restore);
	if (!err)
		bc_warn("%s now has the keys of %s: any removed since work again, and any added "
			"since are gone",
			path, backup);
	return err;
}

static int check_apart(const struct bc_device *header, const char *name)
{
	struct bc_device *data;
	bool same = !cli_device_open(&data, name, BC_DEVICE_READ) && bc_device_same(data, header);

	bc_device_close(data);
	return same ? bc_fail(-EINVAL, "%s cannot be its own --header; name another file", name) :
		      0;
}

static int restore_from(struct bc_volume *backup, const char *name)
{
	struct bc_restore restore = { backup, NULL, opt_header.given, opt_force.given,
				      opt_size.number };
	bool create = opt_header.given && access(opt_header.text, F_OK) && errno == ENOENT;
	int err =
		cli_bands_open(&restore.device, name, create ? BC_DEVICE_CREATE : BC_DEVICE_WRITE);

	if (err)
		return err;
	err = cli_check_no_key(restore.device);
	if (!err && opt_header.given)
		err = check_apart(restore.device, name);
	if (!err)
		err = cli_volume_unlock(backup) ?: restore_onto(&restore);
	if (err && create)
		bc_device_unlink(restore.device);
	bc_device_close(restore.device);
	return err;
}

static int run_header_restore(const struct cli_call *call)
{
	struct bc_volume *backup = NULL;
	struct bc_device *file = NULL;
	int err = require_file(call) ?: bc_device_open(&file, opt_backup_file.text, BC_DEVICE_READ);

	if (!err)
		err = cli_volume_read_as(&backup, file,
					 (struct bc_volume_access){ .header_only = true });
	if (!err)
		err = restore_from(backup, call->operands[0]);
	bc_volume_free(backup);
	bc_device_close(file);
	return err;
}

const struct cli_verb verb_header_restore = {
	.name = "header-restore",
	.alias = "luksHeaderRestore",
	.operands = "DEV",
	.summary = "put a backup's keys and header back",
	.details =
		"It takes a key of the backup. The volume keeps its present size, and its data is "
		"not written. Restoring over another volume, or over headers with another volume key or "
		"master key, needs --force.",
	.example = "bcryptsetup header-restore /dev/sdb1 --header-backup-file sdb1.header",
	.options = CLI_OPTIONS(&opt_backup_file, &opt_header, &opt_force, &opt_size,
			       CLI_UNLOCK_OPTIONS),
	.run = run_header_restore,
};
