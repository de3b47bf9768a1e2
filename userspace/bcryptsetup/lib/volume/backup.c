// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/volume/backup.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "lib/volume/other_content.h"
#include "lib/volume/internal.h"

bool bc_volume_bands_agree(const struct bc_volume *volume)
{
	bc_for_each_band(band, volume)
		if (band->ours && !bc_header_same(band->bytes, volume->reference->bytes))
			return false;
	return true;
}

/* A later release may keep something there. A band that is not current has nothing to keep. */
static int copy_spare(const struct bc_volume *volume, unsigned int index, struct bc_device *file)
{
	const struct bc_band *band =
		bc_volume_band_at(volume, bc_band_offset(&volume->header, index));
	uint8_t *spare = bc_device_buffer(BC_SPARE_SIZE);
	int err;

	if (!spare)
		return -ENOMEM;
	if (!band || !bc_band_counts(band) ||
	    !bc_header_same(band->bytes, volume->reference->bytes))
		band = volume->reference;
	if (!bc_read_what_is_left(volume->device, spare, BC_SPARE_SIZE,
				  volume->access.window.offset + band->offset + BC_BAND_USED))
		bc_warn("%s: the spare space for band %u cannot all be read; the backup has zeros "
			"in place of what is missing",
			volume->device->path, index);
	err = bc_device_write(file, spare, BC_SPARE_SIZE, index * BC_BAND_SIZE + BC_BAND_USED);
	free(spare);
	return err;
}

int bc_volume_back_up(struct bc_volume *volume, struct bc_device *file)
{
	uint8_t header[BC_HEADER_SIZE];
	struct bc_band_image image = { .header = header, .locks = volume->locks };
	int err = bc_volume_check_keyed(volume) ?: bc_volume_check_unconverted(volume);

	if (!err)
		err = bc_header_file_prepare(file);
	if (!err && bc_volume_gather_locks(volume, volume->locks))
		bc_warn("%s: a lock sector is damaged in every band, and so in the backup too",
			volume->device->path);
	memcpy(header, volume->reference->bytes, sizeof(header));
	for (unsigned int i = 0; !err && i < BC_BANDS; i++) {
		image.offset = i * BC_BAND_SIZE;
		bc_header_place(header, image.offset, volume->header.kind == BC_KIND_ATTACHED);
		err = copy_spare(volume, i, file) ?: bc_band_write(file, &image);
	}
	return err;
}

static bool is_of(const struct bc_band *band, const struct bc_header *backup)
{
	return !memcmp(band->header.volume_id, backup->volume_id, BC_ID_SIZE);
}

static int fail_occupied(const struct bc_volume *target, const char *text)
{
	return bc_fail(-EEXIST,
		       "%s %s, and not the volume of this backup; give {BCS_FORCE} to overwrite it",
		       target->device->path, text);
}

/* For a target with no valid header of the backup's volume. A damaged one still tells whose it was. */
static int check_vacant(const struct bc_volume *target, const struct bc_header *backup)
{
	enum bc_header_class class = bc_volume_best_class(target);
	struct bc_signature signature;
	bool ours = false;

	if (class == BC_HEADER_NEWER || class == BC_HEADER_UNSUPPORTED)
		return fail_occupied(target, "holds a volume made by a later release");
	bc_for_each_band(band, target)
		ours |= band->class != BC_HEADER_ABSENT && is_of(band, backup);
	if (target->reference || (class != BC_HEADER_ABSENT && !ours))
		return fail_occupied(target, "holds another volume");
	if (bc_content_at_risk(target->device, 0, &signature))
		return bc_fail(-EEXIST,
			       "%s; it may hold something else, so restoring needs {BCS_FORCE}",
			       bc_error_message());
	return signature.type[0] ? fail_occupied(target, bc_content_of(&signature).text) : 0;
}

static int check_target(const struct bc_volume *target, const struct bc_header *backup)
{
	if (target->reference && is_of(target->reference, backup))
		return bc_volume_check_unconverted(target) ?: bc_volume_check_changeable(target);
	return target->access.force ? 0 : check_vacant(target, backup);
}

/* The device's headers may be the only ones with the key that the data now has. */
static int check_keys(const struct bc_volume *target, const struct bc_volume *backup)
{
	const char *why = NULL;
	int err = target->access.force ? 0 : bc_volume_compare_keys(target, backup, &why);

	if (err || !why)
		return err;
	err = bc_volume_check_backup_current(backup, target->device);
	if (err)
		return err;
	return bc_fail(-EEXIST,
		       "%s %s, so restoring may lose its data; test the backup with "
		       "{bcs_export(header)}, and then give {BCS_FORCE}",
		       target->device->path, why);
}

/* A header that lies in a tail band. Whoever wrote it, there is no data where it is. */
static const struct bc_header *header_in_tail(const struct bc_volume *target)
{
	bc_for_each_band(band, target)
		if (bc_band_counts(band) && band->offset >= BC_BAND_PAIR &&
		    band->header.volume_size <= target->device->size)
			return &band->header;
	return NULL;
}

static bool tail_remains(const struct bc_volume *target, const struct bc_header *header)
{
	for (unsigned int i = 2; i < BC_BANDS; i++) {
		const struct bc_band *band = bc_volume_band_at(target, bc_band_offset(header, i));

		if (band && band->class != BC_HEADER_ABSENT)
			return true;
	}
	return false;
}

/* There is no header to trust, so put the tail bands where no data can be. */
static int infer_geometry(const struct bc_restore *restore, const struct bc_volume *target,
			  struct bc_header *header)
{
	uint64_t end = ROUND_DOWN(target->device->size, BC_BAND_SIZE), room, size;
	const struct bc_header *tail = header_in_tail(target);
	const char *path = target->device->path;

	if (tail)
		end = tail->volume_size;
	else if (tail_remains(target, header))
		end = MIN(end, header->volume_size);
	if (end < header->data_offset + header->sector_size + BC_BAND_PAIR)
		return bc_fail(-ENODEV, "%s is too small for the volume of this backup", path);
	room = ROUND_DOWN(end - BC_BAND_PAIR - header->data_offset, header->sector_size);
	if (room < header->data_size && (header->integrity || (!tail && !restore->size)))
		return bc_fail(-ENODEV,
			       "%s has room for %s of data, and the backup's volume had %s; use a "
			       "complete copy, or if the volume was shrunk since, give its {size}",
			       path, bc_size_text(room).text, bc_size_text(header->data_size).text);

	size = header->data_size;
	if (end != header->volume_size || (tail && tail->data_size > size))
		size = room;
	if (restore->size > room || restore->size % header->sector_size)
		return bc_fail(-EINVAL, "%s: {size} must be whole sectors, and at most %s", path,
			       bc_size_text(room).text);
	if (!header->integrity)
		header->data_size = header->cleartext_size = restore->size ?: size;
	header->volume_size = end;
	return 0;
}

static int check_kind(const struct bc_restore *restore, const struct bc_volume *target)
{
	const struct bc_volume *backup = restore->backup;
	const char *path = target->device->path;
	bool holds_file = target->reference &&
			  (target->header.backup || target->header.kind == BC_KIND_HEADER_FILE);
	/* Anything larger than a header file may be somebody's data. */
	bool may_be_file = restore->as_header_file &&
			   (target->device->size <= BC_HEADER_FILE_SIZE ||
			    (target->device->is_block && !target->reference && restore->force));

	if (backup->header.kind == BC_KIND_HEADER_FILE && !holds_file && !may_be_file)
		return bc_fail_as(BCS_WRONG_KIND,
				  "%s is a detached header, and would overwrite the data on %s; "
				  "restore it to a header file, or a new one, named with {header}",
				  backup->device->path, path);
	if (backup->header.kind != BC_KIND_HEADER_FILE && (holds_file || restore->as_header_file))
		return bc_fail_as(BCS_WRONG_KIND,
				  "%s is the backup of an attached header; restore it to the "
				  "volume's device, or use it as it is with {header}",
				  backup->device->path);
	return 0;
}

/* A header older than the backup may be from before a resize, unless nothing else ever was. */
static bool knows_present(const struct bc_volume *target, const struct bc_header *backup)
{
	return target->reference && target->reference->authentic &&
	       (target->header.sequence >= backup->sequence ||
		bc_volume_count_bands(target, BC_BAND_GOOD) == BC_BANDS);
}

static int fit(const struct bc_restore *restore, const struct bc_volume *target,
	       struct bc_header *header)
{
	const struct bc_header *present = &target->header;
	bool known = knows_present(target, &restore->backup->header);
	int err = check_kind(restore, target);

	memset(header->wipes, 0, sizeof(header->wipes));
	if (!err && !known && header->kind != BC_KIND_HEADER_FILE)
		err = infer_geometry(restore, target, header);
	if (!err && known) {
		header->volume_size = present->volume_size;
		header->data_size = present->data_size;
		header->cleartext_size = present->cleartext_size;
		header->flags &= ~BC_FLAG_UNFINISHED;
		header->flags |= present->flags & BC_FLAG_UNFINISHED;
		memcpy(header->wipes, present->wipes, sizeof(header->wipes));
	}
	if (!err && restore->size && restore->size != header->cleartext_size)
		return bc_fail(-EINVAL, "%s: the volume's size is known to be %s; leave {size} out",
			       target->device->path, bc_size_text(header->cleartext_size).text);
	return err;
}

/* Looks where the backup says the tail was too, in case the device has grown and lost its start. */
static int survey_target(struct bc_volume *target, const struct bc_header *backup)
{
	int err = bc_volume_survey(target);

	if (err || target->reference || backup->volume_size > target->device->size)
		return err;
	target->access.window.length = backup->volume_size;
	err = bc_volume_survey(target);
	target->access.window.length = 0;
	return err;
}

static bool has_no_band(const struct bc_volume *target)
{
	return bc_volume_best_class(target) == BC_HEADER_ABSENT;
}

/* With every band gone, only the data can tell whose it is. That of an unused volume cannot. */
static void warn_if_unconfirmed(const struct bc_restore *restore, const struct bc_volume *target)
{
	if (target->header.kind == BC_KIND_ATTACHED && has_no_band(target) &&
	    !bc_volume_key_fits(restore->backup, target->device))
		bc_warn("nothing on %s shows that it is the volume of %s; make sure that it is the "
			"right device",
			target->device->path, restore->backup->device->path);
}

/* Sets @target up to be written: the backup's keys, and the device's geometry. */
static int plan(const struct bc_restore *restore, struct bc_volume *target)
{
	const struct bc_volume *backup = restore->backup;
	struct bc_header header = backup->header;
	int err = bc_header_is_relaxed(&header) ? bc_fail_unknown_feature(backup) :
						  survey_target(target, &header);

	header.backup = false;
	if (!err)
		err = bc_volume_check_unconverted(backup);
	if (!err)
		err = check_target(target, &header) ?: bc_volume_borrow_keys(target, backup);
	if (err)
		return err;
	bc_for_each_band(band, target) {
		if (!band->authentic)
			continue;
		if (band->class != BC_HEADER_VALID || bc_header_is_relaxed(&band->header))
			return bc_fail_unknown_feature(target);
		/*
		 * The band that is overwritten last must be the one that readers use now, not a
		 * forged one.
		 */
		if (!target->reference->authentic ||
		    band->header.sequence > target->header.sequence)
			bc_volume_refer_to(target, band);
		header.sequence = MAX(header.sequence, band->header.sequence);
	}
	err = fit(restore, target, &header) ?: check_keys(target, backup);
	if (!err && header.kind == BC_KIND_HEADER_FILE && !restore->force && has_no_band(target) &&
	    bc_content_is_no_header_file(target->device))
		err = fail_occupied(target, "holds other data");
	target->header = header;
	return err;
}

static int carry_out(const struct bc_restore *restore, struct bc_volume *target)
{
	struct bc_volume *backup = restore->backup;
	int err = bc_volume_mend_locks(backup, bc_volume_gather_locks(backup, backup->locks));

	if (!err && target->header.kind == BC_KIND_HEADER_FILE)
		err = bc_header_file_prepare(target->device);
	if (err)
		return err;
	memcpy(target->locks, backup->locks, BC_LOCK_FIELD_SIZE);
	target->keys->sealed = backup->keys->sealed;
	bc_volume_drop_lost_keys(target);
	return bc_volume_commit(target, BC_COMMIT_ALL) ?: bc_volume_finish_wipes(target);
}

static int run(const struct bc_restore *restore, bool writing)
{
	struct bc_volume_access access = { .force = restore->force };
	struct bc_volume *target;
	int err;

	if (bc_device_same(restore->device, restore->backup->device))
		return bc_fail(-EINVAL, "%s is the backup itself; name the volume's device",
			       restore->device->path);
	err = bc_volume_new(&target, restore->device, &access);
	if (err)
		return err;
	err = bc_device_lock(target->device) ?: plan(restore, target);
	if (!err && writing)
		err = carry_out(restore, target);
	else if (!err)
		warn_if_unconfirmed(restore, target);
	bc_volume_end(target, err);
	bc_volume_free(target);
	return err;
}

int bc_volume_check_restore(const struct bc_restore *restore)
{
	return run(restore, false);
}

int bc_volume_restore(const struct bc_restore *restore)
{
	return run(restore, true);
}
