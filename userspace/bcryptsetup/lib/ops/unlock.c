// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/ops/unlock.h"

#include <string.h>

#include "base/text.h"
#include "lib/boot/identity.h"
#include "lib/device/claim.h"
#include "lib/foreign/detect_luks.h"
#include "lib/mapping/backends.h"

static int open_data(struct bc_source *source)
{
	const struct bc_request *request = source->request;
	enum bc_device_access access = BC_DEVICE_READ;
	int err;

	source->read_only = source->use < BC_SOURCE_WRITE;
	if (source->use == BC_SOURCE_WRITE ||
	    ((request->flags & BCS_PERSISTENT) && !request->volume.header))
		access = BC_DEVICE_WRITE;
	else if (source->use == BC_SOURCE_WRITE_IF_ABLE)
		access = BC_DEVICE_WRITE_IF_ABLE;
	err = bc_load_device(&source->data, request->volume.device, access);
	if (!err && source->use != BC_SOURCE_KEY)
		err = bc_device_claim(source->data);
	if (!err && !source->read_only && !source->data->writable)
		err = bc_format_settle_for_reading(
			source, bc_fail(-EROFS, "%s cannot be written", source->data->path));
	return err;
}

static int unlock_data(struct bc_source *source)
{
	const struct bc_request *request = source->request;
	struct bc_device *header = NULL;
	int err = 0;

	if (request->volume.header)
		err = bc_load_device(&header, request->volume.header,
				     request->flags & BCS_PERSISTENT ? BC_DEVICE_WRITE :
								       BC_DEVICE_READ);
	source->header = header ?: source->data;
	source->slot = -1;
	if (!err)
		err = bc_format_choose(&source->format, request, source->header) ?:
			      source->format->unlock(source);
	/* Our own headers know their data. */
	if (!err && source->format != &bc_format_bcrypt && (source->format->headerless || header))
		err = bc_format_check_pairing(source);
	bc_device_close(header);
	source->header = NULL;
	return err;
}

int bc_source_unlock(struct bc_source *source)
{
	int err = open_data(source) ?: unlock_data(source);

#ifndef BC_PORTABLE
	if (!err && source->request->key->boot_name)
		err = bc_identity_note(source->request->key->boot_name, source->layout.key);
#endif
	return err || source->read_only ? err : bc_device_check_kept(source->data);
}

int bc_source_unlock_open(struct bc_source *source, const struct bc_mapping *mapping)
{
	struct bcs_volume_params *params = &source->request->volume;
	int err;

	source->read_only = true;
	if (mapping->layout.delegate.what[0])
		return bc_backend_fail_delegated(mapping);
	/* These types are not detected. */
	if (!params->type && !params->header &&
	    (!strcmp(mapping->type, "plain") || !strcmp(mapping->type, "tcrypt") ||
	     !strcmp(mapping->type, "fvault2")))
		params->type = mapping->type;
	err = bc_mapping_reach(mapping, BC_DEVICE_READ, &source->data) ?: unlock_data(source);
	if (err == -EKEYREJECTED && !params->header && bc_text_after(mapping->type, "luks") &&
	    !bc_foreign_is_luks(source->data))
		bc_warn("%s was opened through a LUKS header; for a key of that, repeat {header}",
			mapping->name);
	return bc_source_blame_header(source->request, mapping, err);
}

int bc_source_blame_header(const struct bc_request *request, const struct bc_mapping *mapping,
			   int err)
{
	if (err != -ENODEV || request->volume.header || !bc_failed_as(BCS_NOT_A_VOLUME))
		return err;
	return bc_fail_as(BCS_NOT_A_VOLUME,
			  "%s has no header; name the one that %s was opened with, or a backup, "
			  "with {header}",
			  mapping->device, mapping->name);
}

void bc_source_release(struct bc_source *source)
{
	bc_layout_clear(&source->layout);
	bc_device_close(source->data);
	source->data = NULL;
}

static int test_key(struct bc_request *request, int *slot)
{
	struct bc_source source = {
		.request = request,
		.may_delegate = true,
		.tokens_withheld = "with {bcs_test_key()}, unless {token_only} is given",
	};
	const struct bc_format *format = bc_format_find(request->volume.type ?: "bcrypt");
	int err;

	if (format && format->headerless)
		return bc_fail(-EINVAL,
			       "a %s volume takes any passphrase, so none can be tested; open it "
			       "with {BCS_READ_ONLY} and look at the data",
			       format->type);
	err = bc_source_unlock(&source);
	if (!err)
		BC_GIVE(slot, source.slot);
	bc_source_release(&source);
	return err;
}

enum bcs_status bcs_test_key(struct bcs_volume *volume, struct bcs_key *key, unsigned int flags,
			     int *slot)
{
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE, test_key(request, slot));
}
