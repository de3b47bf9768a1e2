// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/volume/load.h"

#include <string.h>

#include "cli/device.h"
#include "cli/verb.h"
#include "cli/volume/unlock.h"
#include "base/error.h"
#include "base/text.h"
#include "lib/foreign/wrong_device.h"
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
		return bc_fail(
			-EINVAL,
			"--partition takes START:LENGTH in sectors, as `repair --scan` prints "
			"it, not \"%s\"",
			opt_partition.text);
	if (opt_header.given)
		return bc_fail(-EINVAL, "give --partition or --header, not both");
	return 0;
}

int cli_volume_read_as(struct bc_volume **volume, struct bc_device *device,
		       struct bc_volume_access access)
{
	int err;

	access.force = opt_force.given;
	err = bc_volume_read(volume, device, &access);
	if (!err && access.force && bc_volume_partly_erased(*volume))
		bc_warn("%s was %s, but an older band still holds keys, and --force uses them",
			device->path, bc_volume_partly_erased(*volume));
	return err;
}

int cli_volume_read(struct bc_volume **volume, struct bc_device *device)
{
	struct bc_volume_access access = { .header_only = opt_header.given };

	*volume = NULL;
	return (opt_partition.given ? parse_partition(&access.window) : 0) ?:
		       cli_volume_read_as(volume, device, access);
}

int cli_bands_open(struct bc_device **device, const char *name, enum bc_device_access access)
{
	struct bc_identity identity;
	int err = cli_device_open(device, opt_header.text ?: name, access);

	if (!err && opt_header.given && access == BC_DEVICE_WRITE &&
	    !bc_volume_identify(*device, &identity) && identity.class == BC_HEADER_VALID &&
	    identity.backup && strcmp(name, opt_header.text) != 0)
		bc_warn("%s is a backup, and only that is changed; to change %s itself, leave out "
			"--header",
			opt_header.text, name);
	return err;
}

int cli_volume_load(struct bc_volume **volume, const char *name, enum bc_device_access access)
{
	struct bc_device *device;
	int err = cli_bands_open(&device, name, access);

	*volume = NULL;
	if (err)
		return err;
	err = cli_volume_read(volume, device);
	if (!err && access == BC_DEVICE_WRITE)
		err = bc_volume_check_changeable(*volume);
	if (err) {
		bc_volume_free(*volume);
		*volume = NULL;
		bc_device_close(device);
	}
	return err;
}

int cli_volume_check_resized(const struct bc_volume *volume, struct bc_device *data, uint64_t size)
{
	struct bc_layout layout;
	int err;

	if (opt_force.given || bc_device_same(volume->device, data))
		return 0;
	err = bc_volume_check_pairing(volume, data, size);
	if (err || !(volume->header.flags & BC_FLAG_ADOPTED))
		return err;
	err = bc_volume_describe(volume, &layout) ?: bc_foreign_check_writable(data, &layout);
	bc_layout_clear(&layout);
	return err;
}

void cli_warn_of_unused_key_options(void)
{
	cli_options_warn(CLI_OPTIONS(CLI_UNLOCK_OPTIONS), "here, since no key is read");
}

int cli_volume_close(struct bc_volume *volume, int err)
{
	if (volume)
		bc_device_close(volume->device);
	bc_volume_free(volume);
	return err;
}
