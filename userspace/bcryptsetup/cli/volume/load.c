// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/volume/load.h"

#include <string.h>

#include "cli/device.h"
#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/device/signature.h"
#include "lib/volume/change.h"

struct cli_option opt_partition = {
	.name = "partition",
	.kind = CLI_TEXT,
	.value_name = "START:LENGTH",
	.help = "read a lost partition, where repair --scan found it",
};

static int parse_partition(struct bc_range *window)
{
	if (bc_parse_pair(opt_partition.text, ':', bc_parse_size, &window->offset,
			  &window->length) ||
	    !window->length || window->offset % BC_SECTOR ||
	    MAX(window->offset, window->length) > BC_VOLUME_SIZE_MAX)
		return bc_fail(-EINVAL,
			       "--partition takes START:LENGTH in sectors, as repair --scan prints "
			       "it, not \"%s\"",
			       opt_partition.text);
	if (opt_header.given)
		return bc_fail(-EINVAL, "give --partition or --header, not both");
	return 0;
}

int cli_volume_read(struct bc_volume **volume, struct bc_device *device)
{
	struct bc_volume_access access = { .force = opt_force.given };

	*volume = NULL;
	return (opt_partition.given ? parse_partition(&access.window) : 0) ?:
		       bc_volume_read(volume, device, &access);
}

int cli_bands_open(struct bc_device **device, const char *name, enum bc_device_access access)
{
	return cli_device_open(device, opt_header.text ?: name, access);
}

int cli_refuse_luks(struct bc_device *device)
{
	struct bc_signature signature;
	struct bc_identity identity;

	/* If bands of ours survive, it is a reused device, and the rule for those speaks. */
	if (bc_volume_identify(device, &identity) || identity.class != BC_HEADER_ABSENT ||
	    bc_signature_find(device, &signature) || strcmp(signature.type, "crypto_LUKS") != 0)
		return 0;
	return bc_fail(-ENODEV, "%s is a LUKS volume; manage its keys and header with cryptsetup",
		       device->path);
}

int cli_volume_load(struct bc_volume **volume, const char *name, enum bc_device_access access)
{
	struct bc_device *device;
	int err = cli_bands_open(&device, name, access);

	*volume = NULL;
	if (err)
		return err;
	err = cli_volume_read(volume, device);
	if (err == -ENODEV)
		err = cli_refuse_luks(device) ?: err;
	if (!err && access == BC_DEVICE_WRITE)
		err = bc_volume_check_changeable(*volume);
	if (err) {
		bc_volume_free(*volume);
		*volume = NULL;
		bc_device_close(device);
	}
	return err;
}

int cli_volume_close(struct bc_volume *volume, int err)
{
	if (volume)
		bc_device_close(volume->device);
	bc_volume_free(volume);
	return err;
}
