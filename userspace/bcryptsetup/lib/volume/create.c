// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/volume/create.h"

#include <string.h>

#include "base/text.h"
#include "lib/volume/internal.h"

int bc_suite_from_text(struct bc_suite *suite, const char *cipher, size_t key_size)
{
	const char *fault = bc_suite_parse(suite, cipher, key_size);

	if (!fault)
		return 0;
	if (key_size)
		return bc_fail(-EINVAL,
			       "a header cannot describe %s with a %zu-bit key: %s; choose another "
			       "{cipher} or {key_bits}",
			       cipher, key_size * 8, fault);
	return bc_fail(-EINVAL, "a header cannot describe %s: %s; choose another {cipher}", cipher,
		       fault);
}

static int describe_data(struct bc_header *header, const struct bc_layout *layout)
{
	header->sector_size = layout->sector_size;
	header->iv_unit = layout->iv_large_sectors ? layout->sector_size : BC_SECTOR;
	header->iv_offset = layout->iv_offset;
	header->data_offset = layout->offset;
	header->data_size = header->cleartext_size = layout->size;
	if (layout->allow_discards)
		header->flags |= BC_FLAG_DISCARDS;
	if (layout->integrity.algorithm[0]) {
		if (layout->allow_discards)
			return bc_fail(-EINVAL, "a volume with integrity takes no discards; leave "
						"{BCS_ALLOW_DISCARDS} out");
		header->integrity = BC_INTEGRITY_HMAC_SHA256;
		header->flags |= BC_FLAG_UNFINISHED;
	}
	return bc_suite_from_text(&header->suite, layout->cipher, layout->key.size);
}

/* All but the keys and the volume ID. */
static int draft(struct bc_header *header, const struct bc_volume_plan *plan, uint64_t device_size)
{
	const char *label = plan->label ?: "";
	int err;

	*header = (struct bc_header){
		.version = BC_FORMAT_VERSION,
		.kind = plan->kind,
		.state = BC_STATE_LIVE,
		.volume_size = plan->kind == BC_KIND_HEADER_FILE ?
				       BC_HEADER_FILE_SIZE :
				       ROUND_DOWN(device_size, BC_BAND_SIZE),
		.flags = plan->adopted ? BC_FLAG_ADOPTED : 0,
		.incompatible = plan->conversion.operation ? BC_INCOMPATIBLE_CONVERTING : 0,
		.conversion = plan->conversion,
	};
	if (plan->kind != BC_KIND_HEADER_FILE && device_size < BC_VOLUME_SIZE_MIN)
		return bc_fail(-ENODEV, "the device is too small: it has %s, and a volume needs %s",
			       bc_size_text(device_size).text,
			       bc_size_text(BC_VOLUME_SIZE_MIN).text);
	bc_text_copy(header->label, sizeof(header->label), label);
	if (plan->kind == BC_KIND_SWAP) {
		header->sector_size = header->iv_unit = BC_SECTOR;
		header->data_offset = BC_BAND_PAIR;
		header->data_size = header->cleartext_size = header->volume_size - 2 * BC_BAND_PAIR;
	}
	err = bc_label_check(label) ?: bc_uuid_parse(header->uuid, plan->uuid);
	return !err && plan->layout ? describe_data(header, plan->layout) : err;
}

int bc_volume_check_plan(const struct bc_volume_plan *plan, uint64_t device_size)
{
	struct bc_header header;
	int err = draft(&header, plan, device_size);
	const char *fault;

	if (err)
		return err;
	/* As an erased header, it can be held to the rules before it has a key. */
	header.sequence = 1;
	header.incompatible = 0;
	if (plan->kind != BC_KIND_SWAP)
		header.state = BC_STATE_ERASED;
	fault = bc_header_check(&header);
	return fault ? bc_fail(-EINVAL, "a header cannot describe this volume: %s", fault) : 0;
}

static int add_first_key(struct bc_volume *volume, const struct bc_secret *volume_key,
			 struct bc_new_key *key)
{
	struct bc_volume_keys *keys = volume->keys = bc_secret_alloc(sizeof(*keys));
	int err = keys ? bc_random(keys->master.key, sizeof(keys->master.key)) : -ENOMEM;

	if (err)
		return err;
	memcpy(keys->sealed.volume_key, volume_key->data, volume_key->size);
	err = bc_random(volume->header.challenge, BC_CHALLENGE_SIZE) ?:
								       bc_volume_enrol(volume, key);
	if (err)
		return err;
	keys->position = keys->sealed.slots[key->slot].position;
	memcpy(keys->lock, bc_volume_lock(volume, keys->position), sizeof(keys->lock));
	return 0;
}

int bc_header_file_prepare(struct bc_device *device)
{
	if (!device->is_block)
		return bc_device_truncate(device, BC_HEADER_FILE_SIZE);
	if (device->size < BC_HEADER_FILE_SIZE)
		return bc_fail(-ENODEV, "%s is too small for a header, which takes %s",
			       device->path, bc_size_text(BC_HEADER_FILE_SIZE).text);
	return 0;
}

static int write_new(struct bc_volume *volume)
{
	struct bc_device *device = volume->device;
	uint64_t end = volume->header.volume_size;
	struct bc_range all = { 0, device->size };
	/* A conversion has made room for its own bands only, and keeps a length note in them. */
	int err = bc_header_is_converting(&volume->header) ?
			  0 :
			  bc_volume_obliterate(device, device->size, all);

	if (!err)
		err = bc_device_lock(device);
	/* What is left past the last whole MiB may hold a RAID superblock or a partition table. */
	if (!err)
		err = volume->header.kind == BC_KIND_HEADER_FILE ?
			      bc_header_file_prepare(device) :
			      bc_wipe_range(device, (struct bc_range){ end, BC_BAND_SIZE });
	return bc_volume_end(volume, err ?: bc_volume_commit(volume, BC_COMMIT_REGARDLESS));
}

int bc_volume_create(struct bc_volume **result, struct bc_device *device,
		     const struct bc_volume_plan *plan, struct bc_new_key *key)
{
	struct bc_volume *volume = NULL;
	int err = bc_volume_check_plan(plan, device->size);

	if (err)
		err = bc_fail(err, "%s: %s", device->path, bc_error_message());
	else
		err = bc_volume_new(&volume, device, NULL);
	if (!err)
		err = draft(&volume->header, plan, device->size);
	if (!err)
		err = bc_random(volume->header.volume_id, BC_ID_SIZE);
	if (!err)
		err = bc_random(volume->locks, BC_LOCK_FIELD_SIZE);
	if (!err && plan->conversion.operation) {
		volume->access.converting = true;
		err = bc_random(volume->header.conversion.run_id, BC_ID_SIZE);
	}
	/* The slow step, which can fail, comes before anything is overwritten. */
	if (!err && key)
		err = add_first_key(volume, &plan->layout->key, key);
	for (struct bc_new_key *const *more = plan->more_keys; !err && more && *more; more++) {
		err = bc_volume_enrol(volume, *more);
		/* LUKS lets two slots have one secret, and here one slot serves for both. */
		err = err == -EEXIST ? 0 : err;
	}
	if (!err)
		err = write_new(volume);
	if (result)
		*result = err ? NULL : volume;
	if (err || !result)
		bc_volume_free(volume);
	return err;
}
