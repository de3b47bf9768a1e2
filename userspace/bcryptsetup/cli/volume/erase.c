// SPDX-License-Identifier: GPL-2.0-or-later
/* `erase` and `destroy`. */
#include "cli/prompt.h"
#include "cli/volume/unlock.h"
#include "cli/volume/verbs.h"
#include "base/error.h"
#include "lib/device/claim.h"
#include "lib/volume/change.h"

static int confirm(const struct bc_device *device)
{
	return cli_confirm(true,
			   "this removes every key of %s, and without a header backup the data is "
			   "lost for ever",
			   device->path);
}

static void warn_if_adopted(const struct bc_volume *volume)
{
	if (volume->header.flags & BC_FLAG_ADOPTED)
		bc_warn("%s was adopted, so the other system's header or passphrase still unlocks "
			"the data",
			volume->device->path);
}

static int run_erase(const struct cli_call *call)
{
	struct bc_volume *erased = NULL;
	struct bc_device *device;
	int err = cli_bands_open(&device, call->operands[0], BC_DEVICE_WRITE);

	if (!err)
		err = bc_volume_check_erasable(device, opt_force.given);
	if (!err)
		err = bc_device_claim(device) ?: confirm(device);
	if (!err)
		err = bc_volume_erase(device, opt_force.given);
	if (!err && !bc_volume_read(&erased, device, NULL))
		warn_if_adopted(erased);
	bc_volume_free(erased);
	bc_device_close(device);
	return err;
}

const struct cli_verb verb_erase = {
	.name = "erase",
	.alias = "luksErase",
	.operands = "DEV",
	.summary = "overwrite every key, so that the data is lost",
	.details = "It needs no key. Without a terminal it needs -q --force. Header backups still "
		   "open the data.",
	.example = "bcryptsetup erase /dev/sdb1",
	.options = CLI_OPTIONS(&opt_header, &opt_force),
	.run = run_erase,
};

static int run_destroy(const struct cli_call *call)
{
	struct bc_volume *volume;
	int err = cli_volume_load(&volume, call->operands[0], BC_DEVICE_WRITE);

	if (err)
		return err;
	volume->access.ending = true;
	err = bc_volume_check_keyed(volume) ?: bc_device_claim(volume->device);
	if (!err)
		err = cli_volume_unlock_as(volume, &(struct cli_unlocking){ .no_warning = true }) ?:
			      confirm(volume->device);
	if (!err)
		err = bc_volume_destroy(volume);
	if (!err)
		warn_if_adopted(volume);
	return cli_volume_close(volume, err);
}

const struct cli_verb verb_destroy = {
	.name = "destroy",
	.operands = "DEV",
	.summary = "erase, but let your passphrase confirm that it was done",
	.details = "Afterwards the key that was given opens nothing, and answers \"this volume was "
		   "destroyed\". Without a terminal it needs -q --force.",
	.example = "bcryptsetup destroy /dev/sdb1",
	.options = CLI_OPTIONS(&opt_header, &opt_force, CLI_UNLOCK_OPTIONS),
	.run = run_destroy,
};
