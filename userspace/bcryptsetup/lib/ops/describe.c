// SPDX-License-Identifier: GPL-2.0-or-later
/* What a device holds, and the names by which a volume is found. */
#include <string.h>

#include "lib/ops/load.h"
#include "lib/volume/other_content.h"

static int dump(struct bc_request *request, char **json, uint8_t *volume_key, size_t *size)
{
	const struct bcs_volume_params *params = &request->volume;
	struct bc_source source = {
		.request = request, .may_delegate = true, .wants_key = volume_key, .read_only = true
	};
	json_object *report = json_object_new_object();
	struct bc_device *data = NULL;
	int err = bc_load_device(&source.header, params->header ?: params->device, BC_DEVICE_READ);

	if (!err)
		err = bc_format_choose(&source.format, request, source.header);
	/* A header of ours says all, even while its data is elsewhere. */
	if (!err && params->header && source.format != &bc_format_bcrypt)
		err = bc_load_device(&data, params->device, BC_DEVICE_READ);
	source.data = data ?: source.header;
	if (!err)
		err = source.format->describe(&source, report);
	if (!err && volume_key && source.layout.key.size > BCS_VOLUME_KEY_MAX)
		err = bc_fail(-EMSGSIZE, "%s has a volume key of more than %d bytes",
			      params->device, BCS_VOLUME_KEY_MAX);
	err = bc_report_give(report, json, err);
	if (!err && volume_key) {
		*size = source.layout.key.size;
		memcpy(volume_key, source.layout.key.data, *size);
	}
	bc_layout_clear(&source.layout);
	bc_device_close(data);
	bc_device_close(source.header);
	return err;
}

enum bcs_status bcs_dump(struct bcs_volume *volume, struct bcs_key *key, unsigned int flags,
			 char **json)
{
	BC_GIVE(json, NULL);
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE, dump(request, json, NULL, NULL));
}

enum bcs_status bcs_dump_volume_key(struct bcs_volume *volume, struct bcs_key *key,
				    unsigned int flags, char **json,
				    uint8_t volume_key[BCS_VOLUME_KEY_MAX], size_t *size)
{
	BC_GIVE(json, NULL);
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE, dump(request, json, volume_key, size));
}

/* What libblkid finds there, whether or not a volume of ours is there too. */
static int describe_other(json_object *report, struct bc_device *device)
{
	struct bc_signature signature;
	json_object *other;
	int err = bc_signature_find(device, &signature);

	if (err || !signature.type[0]) {
		bc_report_text(report, "other", NULL);
		return err;
	}
	other = bc_report_object(report, "other");
	bc_report_text(other, "type", signature.type);
	bc_report_bool(other, "partition_table", signature.partition_table);
	bc_report_text_if_any(other, "uuid", signature.uuid);
	bc_report_text(other, "label", signature.label);
	return 0;
}

static int probe(const struct bc_request *request, bool *ours, char **json)
{
	json_object *report = json_object_new_object();
	struct bc_identity identity;
	struct bc_device *device;
	int err = bc_load_bands(request, &device, BC_DEVICE_READ) ?:
			  bc_volume_identify_thoroughly(device, &identity);

	if (!err) {
		BC_GIVE(ours, identity.class != BC_HEADER_ABSENT);
		bc_describe_identity(report, &identity);
	}
	/* A volume of ours is an answer, even if another part of its device cannot be read. */
	if (!err && json && describe_other(report, device) && identity.class == BC_HEADER_ABSENT)
		err = -EIO;
	bc_device_close(device);
	return bc_report_give(report, json, err);
}

enum bcs_status bcs_probe(struct bcs_volume *volume, bool *ours, char **json)
{
	BC_GIVE(json, NULL);
	return BC_VOLUME_CALL(volume, NULL, 0, 0, probe(request, ours, json));
}

static int report_names(const struct bc_header *header, char **json)
{
	json_object *report = json_object_new_object();
	char text[BC_UUID_TEXT_SIZE];

	bc_uuid_text(text, header->uuid);
	bc_report_text(report, "uuid", text);
	bc_report_text(report, "label", header->label);
	return bc_report_give(report, json, 0);
}

static int identify(const struct bc_request *request, char **json)
{
	struct bc_volume *volume;
	int err = bc_load_volume(request, &volume, BC_DEVICE_READ);

	return bc_unload_volume(volume, err ?: report_names(&volume->header, json));
}

enum bcs_status bcs_identify(struct bcs_volume *volume, unsigned int flags, char **json)
{
	BC_GIVE(json, NULL);
	return BC_VOLUME_CALL(volume, NULL, flags, BCS_FORCE, identify(request, json));
}

static int rename_volume(const struct bc_request *request, const char *text, const char *label,
			 char **json)
{
	struct bc_volume *volume = NULL;
	uint8_t uuid[BC_ID_SIZE];
	int err = bc_uuid_parse(uuid, text && strcmp(text, "random") != 0 ? text : NULL) ?:
			  bc_label_check(label ?: "");

	if (!err)
		err = bc_load_volume(request, &volume, BC_DEVICE_WRITE);
	if (!err && bc_volume_is_swap(volume))
		bc_key_ignore(request->key, "on swap, which has no keys");
	else if (!err)
		err = bc_bcrypt_unlock(request, volume);
	if (!err)
		err = bc_volume_rename(volume, text ? uuid : NULL, label) ?:
			      report_names(&volume->header, json);
	return bc_unload_volume(volume, err);
}

enum bcs_status bcs_rename(struct bcs_volume *volume, struct bcs_key *key, const char *uuid,
			   const char *label, unsigned int flags, char **json)
{
	BC_GIVE(json, NULL);
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE,
			      rename_volume(request, uuid, label, json));
}
