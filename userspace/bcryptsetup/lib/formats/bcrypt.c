// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/formats/bcrypt.h"

#include "lib/convert/open.h"
#include "lib/lookup/lookup.h"

int bc_bcrypt_read_as(const struct bc_request *request, struct bc_volume **volume,
		      struct bc_device *device, struct bc_volume_access access)
{
	int err;

	access.force = bc_forced(request);
	err = bc_volume_read(volume, device, &access);
	if (!err && access.force && bc_volume_partly_erased(*volume))
		bc_warn("%s was %s, but an older band still holds keys, and {BCS_FORCE} uses them",
			device->path, bc_volume_partly_erased(*volume));
	return err;
}

int bc_bcrypt_read(const struct bc_request *request, struct bc_volume **volume,
		   struct bc_device *device)
{
	const struct bcs_volume_params *params = &request->volume;
	const struct bc_volume_access access = {
		.window = { params->partition_start, params->partition_size },
		.header_only = params->header,
	};

	*volume = NULL;
	return bc_bcrypt_read_as(request, volume, device, access);
}

struct bc_unlocking bc_bcrypt_unlocking(const struct bc_request *request, struct bc_volume *volume)
{
	return (struct bc_unlocking){ .volume = volume,
				      .key = request->key,
				      .may_assume = bc_forced(request) };
}

int bc_bcrypt_unlock(const struct bc_request *request, struct bc_volume *volume)
{
	struct bc_unlocking how = bc_bcrypt_unlocking(request, volume);

	return bc_keys_unlock(&how);
}

void bc_bcrypt_ignore_key(const struct bc_request *request)
{
	bc_key_ignore(request->key, "here, since no key is read");
}

static int read_volume(const struct bc_source *source, struct bc_volume **volume)
{
	struct bc_failure failure =
		bc_failure_save(bc_bcrypt_read(source->request, volume, source->header));
	char partition[PATH_MAX];

	if (failure.err == -ENODEV && bc_lookup_partition(source->header, partition))
		return bc_fail_as(BCS_NOT_A_VOLUME,
				  "%s is no volume, but its partition %s is; name that",
				  source->header->path, partition);
	return bc_failure_restore(&failure);
}

static int unlock_volume(struct bc_source *source, struct bc_volume *volume)
{
	struct bc_unlocking how = bc_bcrypt_unlocking(source->request, volume);

	how.data = source->data;
	how.tokens_first = true;
	how.asks_more = source->asks_more;
	how.tokens_withheld = source->tokens_withheld;
	if (source->force_overwrites) {
		how.may_assume = false;
		how.how_to_assume = "{BCS_FORCE} with a new output file";
	}
	return bc_keys_unlock(&how) ?: bc_volume_layout(volume, source->data, &source->layout);
}

static int store_discards(struct bc_volume *volume, struct bc_layout *layout, bool allow)
{
	if (layout->allow_discards == allow)
		return 0;
	layout->allow_discards = allow;
	return bc_volume_store_discards(volume, allow);
}

static bool moves_data(const struct bc_volume *volume)
{
	return bc_header_is_converting(&volume->header) &&
	       volume->header.conversion.operation <= BC_DECRYPT;
}

static int take_segments(struct bc_source *source, struct bc_volume *volume)
{
	const struct bc_operation_words *words =
		bc_operation_words(volume->header.conversion.operation);
	int err;

	bc_layout_clear(&source->layout);
	err = bc_conversion_open(volume, source->data, !source->read_only, &source->layout);
	if (err == -EROFS && !source->read_only)
		err = bc_format_settle_for_reading(source, err) ?:
			      bc_conversion_open(volume, source->data, false, &source->layout);
	if (!err)
		bc_warn("%s is %s; to finish that, run %s", source->data->path, words->state,
			bc_words_of(words->call));
	return err;
}

static int unlock(struct bc_source *source)
{
	unsigned int flags = source->request->flags;
	struct bc_volume *volume;
	int err = read_volume(source, &volume) ?: unlock_volume(source, volume);

	if (!err && !bc_forced(source->request))
		err = bc_volume_check_backup_current(volume, source->data);
	if (!err && source->use != BC_SOURCE_KEY && moves_data(volume))
		err = take_segments(source, volume);
	else if (!err && !source->read_only)
		err = bc_format_settle_for_reading(
			source, bc_volume_check_data_writable(volume, source->data));
	if (!err && (volume->header.flags & BC_FLAG_ADOPTED))
		err = bc_format_check_pairing(source);
	if (err == -EROFS && volume && volume->header.read_only)
		err = -EPROTONOSUPPORT;
	if (!err)
		source->slot = volume->keys ? volume->keys->slot : -1;
	if (!err && (flags & BCS_PERSISTENT))
		err = store_discards(volume, &source->layout, flags & BCS_ALLOW_DISCARDS);
	bc_volume_free(volume);
	return err;
}

static int describe(struct bc_source *source, json_object *report)
{
	const struct bc_request *request = source->request;
	const char *key_path = request->key->params.volume_key_file;
	struct bc_volume *volume;
	int err;

	/* Meant as a destination, it would unlock the volume, and the key would be shown. */
	if (source->wants_key && key_path)
		return bc_fail(-EEXIST, "%s already exists; name a new file for the volume key",
			       key_path);
	err = bc_bcrypt_read(request, &volume, source->header);
	if (!err && (source->wants_key || bc_key_is_offered(request->key))) {
		err = bc_bcrypt_unlock(request, volume);
	} else if (!err) {
		bc_bcrypt_ignore_key(request);
		if (!bc_forced(request) && bc_volume_check_no_remnant(volume))
			bc_warn("%s", bc_error_message());
	}
	if (!err && source->wants_key)
		err = bc_secret_copy(&source->layout.key, volume->keys->sealed.volume_key,
				     volume->header.suite.key_size);
	if (!err)
		bc_describe_header(report, volume);
	bc_volume_free(volume);
	return err;
}

const struct bc_format bc_format_bcrypt = {
	.type = "bcrypt",
	.title = "bcrypt",
	.takes = BC_TAKES_OUR_OWN | BC_TAKES_SLOT | BC_TAKES_COMMAND | BC_TAKES_VOLUME_KEY |
		 BC_TAKES_TOKENS,
	.unlock = unlock,
	.describe = describe,
};
