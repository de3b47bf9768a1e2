// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/source.h"

#include <string.h>

#include "cli/device.h"
#include "base/error.h"
#include "base/text.h"
#include "lib/device/claim.h"
#include "lib/foreign/detect_luks.h"
#include "lib/foreign/wrong_device.h"
#include "lib/lookup/lookup.h"
#include "lib/mapping/backends.h"
#include "lib/volume/change.h"

struct cli_option opt_persistent = {
	.name = "persistent",
	.help = "store in the header whether --allow-discards is given",
};

/* Take @err, the reason that the data cannot be written, as @use says. */
static int settle_for_reading(struct cli_source *source, enum cli_source_use use, int err)
{
	if (err != -EROFS || use != CLI_SOURCE_WRITE_IF_ABLE)
		return err;
	bc_warn("opening read-only: %s", bc_error_message());
	source->read_only = true;
	return 0;
}

static int open_data(struct cli_source *source, const char *name, enum cli_source_use use)
{
	enum bc_device_access access = BC_DEVICE_READ;
	int err;

	source->read_only = use < CLI_SOURCE_WRITE;
	if (use == CLI_SOURCE_WRITE || (opt_persistent.given && !opt_header.given))
		access = BC_DEVICE_WRITE;
	else if (use == CLI_SOURCE_WRITE_IF_ABLE)
		access = BC_DEVICE_WRITE_IF_ABLE;
	err = cli_device_open(&source->device, name, access);
	if (!err && use != CLI_SOURCE_KEY)
		err = bc_device_claim(source->device);
	if (!err && !source->read_only && !source->device->writable)
		err = settle_for_reading(
			source, use, bc_fail(-EROFS, "%s cannot be written", source->device->path));
	return err;
}

static int read_volume(struct bc_volume **volume, struct bc_device *device)
{
	int err = cli_volume_read(volume, device);
	char partition[PATH_MAX], reason[BC_MESSAGE_MAX];

	if (err != -ENODEV)
		return err;
	bc_text_copy(reason, sizeof(reason), bc_error_message());
	if (bc_lookup_partition(device, partition))
		return bc_fail_as(BCS_NOT_A_VOLUME,
				  "%s is no volume, but its partition %s is; name that",
				  device->path, partition);
	return bc_fail(err, "%s", reason);
}

static int store_discards(struct bc_volume *volume, struct bc_layout *layout)
{
	if (layout->allow_discards == !!opt_allow_discards.given)
		return 0;
	layout->allow_discards = opt_allow_discards.given;
	return bc_volume_store_discards(volume, layout->allow_discards);
}

static int check_pairing(const struct cli_source *source)
{
	if (source->read_only || opt_force.given)
		return 0;
	return bc_foreign_check_writable(source->device, &source->layout);
}

static int unlock_ours(struct cli_source *source, struct bc_device *bands, enum cli_source_use use)
{
	struct bc_volume *volume = NULL;
	struct cli_unlocking how = {
		.data = source->device,
		.force_counts = use == CLI_SOURCE_READ_OVER ? "with a new output file" : NULL,
	};
	int err = read_volume(&volume, bands) ?: cli_volume_unlock_as(volume, &how);

	if (!err)
		err = bc_volume_layout(volume, source->device, &source->layout);
	if (!err && !source->read_only)
		err = settle_for_reading(source, use,
					 bc_volume_check_data_writable(volume, source->device));
	if (!err && (volume->header.flags & BC_FLAG_ADOPTED))
		err = check_pairing(source);
	if (err == -EROFS && volume && volume->header.read_only)
		err = -EPROTONOSUPPORT;
	if (!err && opt_persistent.given && use != CLI_SOURCE_KEY)
		err = store_discards(volume, &source->layout);
	bc_volume_free(volume);
	return err;
}

static int unlock_any(struct cli_source *source, struct bc_device *header, enum cli_source_use use)
{
	const struct cli_foreign *format;
	int err = cli_foreign_choose(&format, header);

	if (err)
		return err;
	if (!format)
		return unlock_ours(source, header, use);
	err = format->unlock(
		&(struct cli_foreign_job){ header, source->device, source->may_delegate },
		&source->layout);
	if (!err && (format->headerless || header != source->device))
		err = check_pairing(source);
	return err;
}

static int unlock_data(struct cli_source *source, enum cli_source_use use)
{
	struct bc_device *header = NULL;
	int err = 0;

	if (opt_header.given)
		err = cli_device_open(&header, opt_header.text,
				      opt_persistent.given ? BC_DEVICE_WRITE : BC_DEVICE_READ);
	if (!err)
		err = unlock_any(source, header ? header : source->device, use);
	bc_device_close(header);
	return err;
}

static int unlock_named(struct cli_source *source, const char *name, enum cli_source_use use)
{
	int err = open_data(source, name, use) ?: unlock_data(source, use);

	return err || source->read_only ? err : bc_device_check_kept(source->device);
}

int cli_source_unlock(struct cli_source *source, const char *name, enum cli_source_use use)
{
	*source = (struct cli_source){ 0 };
	return unlock_named(source, name, use);
}

int cli_source_unlock_to_map(struct cli_source *source, const char *name, enum cli_source_use use)
{
	*source = (struct cli_source){ .may_delegate = true };
	return unlock_named(source, name, use);
}

int cli_source_unlock_open(struct cli_source *source, const struct bc_mapping *mapping)
{
	int err = 0;

	*source = (struct cli_source){ .read_only = true };
	if (mapping->layout.delegate.what[0])
		return bc_backend_fail_delegated(mapping);
	/* These types are not detected. */
	if (!opt_type.given && !opt_header.given &&
	    (!strcmp(mapping->type, "plain") || !strcmp(mapping->type, "tcrypt") ||
	     !strcmp(mapping->type, "fvault2")))
		err = cli_option_set(&opt_type, mapping->type);
	if (!err)
		err = bc_mapping_reach(mapping, BC_DEVICE_READ, &source->device);
	if (!err)
		err = unlock_data(source, CLI_SOURCE_KEY);
	if (err == -EKEYREJECTED && !opt_header.given && bc_text_after(mapping->type, "luks") &&
	    !bc_foreign_is_luks(source->device))
		bc_warn("%s was opened through a LUKS header; for a key of that, repeat --header",
			mapping->name);
	return cli_source_blame_header(mapping, err);
}

int cli_source_blame_header(const struct bc_mapping *mapping, int err)
{
	if (err != -ENODEV || opt_header.given || !bc_failed_as(BCS_NOT_A_VOLUME))
		return err;
	return bc_fail_as(BCS_NOT_A_VOLUME,
			  "%s has no header; name the one that %s was opened with, or a backup, "
			  "with --header",
			  mapping->device, mapping->name);
}

void cli_source_release(struct cli_source *source)
{
	bc_layout_clear(&source->layout);
	bc_device_close(source->device);
	source->device = NULL;
}
