// SPDX-License-Identifier: GPL-2.0-or-later
/* Making a volume of a device that holds cleartext. Every refusal comes before the first write. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "lib/cipher/key_test.h"
#include "lib/cipher/spec.h"
#include "lib/codec/bytes.h"
#include "lib/convert/tail.h"
#include "lib/convert/zone.h"
#include "lib/device/claim.h"
#include "lib/ops/convert/job.h"
#include "lib/ops/new_layout.h"
#include "lib/volume/conversion.h"
#include "lib/volume/other_content.h"

/* The data moves up by two bands; two more hold its head meanwhile; and two are the tail. */
#define ROOM (3 * BC_BAND_PAIR)
#define START_SIZE ((size_t)4096)

struct encryption {
	struct bc_job job;
	struct bcs_format_params format;
	struct bc_enrolment enrolment;
	struct bc_file_system content;
	bool patterned, starts_blank, has_writer;
	uint64_t length; /* of the device, when all this was seen */
	bool replaces_volume; /* what is left of an earlier one */
	struct bc_layout layout;
	struct bc_volume_plan plan;
	uint64_t volume_size;
};

static int look_at_start(struct encryption *work)
{
	struct bc_device *data = work->job.data;
	size_t size = ROUND_DOWN(MIN(data->size, START_SIZE), BC_SECTOR);
	uint8_t start[START_SIZE];
	int err = bc_zone_read(data, start, size, 0) ?: bc_file_system_find(data, &work->content);

	work->patterned = !err && bc_bytes_are_patterned(start, size);
	work->starts_blank = bc_all_zero(start, size);
	work->length = data->size;
	explicit_bzero(start, sizeof(start));
	return err;
}

static int check_content(const struct encryption *work)
{
	const struct bc_job *job = &work->job;
	const char *type = work->content.signature.type, *path = job->data->path;
	struct bc_identity identity;
	struct bc_mapping mapping;
	int err = job->request->volume.header ? bc_volume_identify(job->data, &identity) : 0;

	if (!err && job->request->volume.header && identity.class != BC_HEADER_ABSENT)
		return bc_fail(-EEXIST,
			       "%s is a dm-bcrypt volume already, with its own header; leave "
			       "{header} out",
			       path);
	if (err || bc_forced(job->request))
		return err;
	if (bc_job_is_cleartext(job, &mapping))
		return bc_fail(-EEXIST,
			       "%s is the cleartext of the volume on %s, and so is encrypted "
			       "already; {BCS_FORCE} would encrypt it twice",
			       path, mapping.device);
	if (work->has_writer)
		return bc_fail(-EBUSY,
			       "%s is open for writing in another program, such as a virtual "
			       "machine; stop that first",
			       path);
	if (bc_text_is_choice("crypto_LUKS|BitLocker|cs_fvault2", type))
		return bc_fail(-EEXIST, "%s %s, and so is encrypted already; %s", path,
			       bc_content_of(&work->content.signature).text,
			       bc_words_of(strcmp(type, "crypto_LUKS") ?
						   "{BCS_FORCE} would encrypt it twice" :
						   "use {bcs_convert(bcrypt)}"));
	/* Its partitions would vanish, and another system would take the disk for a blank one. */
	if (job->data->is_block && work->content.signature.partition_table)
		return bc_fail(-EEXIST,
			       "%s holds a partition table; name a partition, or give "
			       "{BCS_FORCE} to encrypt the whole disk",
			       path);
	return 0;
}

static int plan_size(struct encryption *work)
{
	const struct bc_job *job = &work->job;
	const struct bc_device *data = job->data;
	struct bc_layout *layout = &work->layout;
	bool detached = job->request->volume.header;
	uint64_t length = data->is_block || detached ? data->size :
						       bc_job_file_length(job, &work->content, 0);

	if (!length)
		return bc_fail(-ENODEV, "%s is empty; to make a new volume, use {bcs_format()}",
			       data->path);
	if (!data->is_block) {
		layout->size = ROUND_UP(length, layout->sector_size);
		work->volume_size =
			detached ? layout->size : ROUND_UP(layout->size, BC_BAND_SIZE) + ROOM;
		if (layout->size != length)
			bc_warn("%s does not end with a whole sector, so zeros are added to its data",
				data->path);
		return bc_job_check_space(job,
					  work->volume_size - MIN(work->volume_size, data->size));
	}
	work->volume_size = ROUND_DOWN(length, BC_BAND_SIZE);
	if (detached && length % layout->sector_size)
		return bc_fail(-EINVAL,
			       "%s is not a whole number of %u-byte sectors; give a smaller "
			       "{sector_size}",
			       data->path, layout->sector_size);
	if (!detached && work->volume_size <= ROOM)
		return bc_fail(-ENODEV,
			       "%s is too small to hold the bands (header copies) as well; use "
			       "{header}",
			       data->path);
	/* All of it, since old cleartext may lie past the file system's end. */
	layout->size = detached ? length : work->volume_size - ROOM;
	return detached ? 0 : bc_job_check_fit(job, &work->content, length, layout->size);
}

static int plan(struct encryption *work)
{
	const struct bc_job *job = &work->job;
	bool detached = job->request->volume.header;
	struct bc_layout *layout = &work->layout;
	int err = check_content(work) ?:
			  bc_new_layout_cipher(layout, &work->format, job->request->key);

	layout->type = "bcrypt";
	layout->sector_size = work->format.sector_size ?: BC_SECTOR;
	layout->offset = detached ? 0 : BC_BAND_PAIR;
	layout->allow_discards = job->request->flags & BCS_ALLOW_DISCARDS;
	work->plan = (struct bc_volume_plan){
		.kind = detached ? BC_KIND_HEADER_FILE : BC_KIND_ATTACHED,
		.uuid = work->format.uuid,
		.label = work->format.label,
		.layout = layout,
		.conversion = { .operation = BC_ENCRYPT, .step = BC_STEP_ANNOUNCED },
	};
	if (!detached || work->patterned)
		work->plan.conversion.flags =
			detached ? BC_CONVERSION_PATTERNED : BC_CONVERSION_TAIL_ONLY;
	if (!err && bc_cipher_check_userspace(layout->cipher, layout->key.size))
		return bc_fail(-EOPNOTSUPP,
			       "%s, which converting in place needs; choose another {cipher}",
			       bc_error_message());
	if (!err)
		err = plan_size(work) ?:
					bc_job_check_sectors(job, &work->content, BC_SECTOR,
							     layout->sector_size);
	return err ?: bc_volume_check_plan(&work->plan, work->volume_size);
}

static int confirm(const struct encryption *work)
{
	const char *path = work->job.data->path, *type = work->content.signature.type;

	if (!work->patterned && !type[0])
		bc_warn("%s starts with what looks like random bytes; make sure that it is not "
			"encrypted already, under a header elsewhere",
			path);
	if (work->replaces_volume)
		return bc_confirm(
			BCS_HAZARD_CONVERT, true,
			"%s starts with unencrypted %s, but has bands of an earlier volume "
			"too, which could no longer be repaired after this",
			path, type[0] ? type : "data");
	return bc_confirm(
		BCS_HAZARD_CONVERT, false,
		"this encrypts the %s of %s on %s in place, so that only its new key reads them",
		bc_size_text(work->layout.size).text, type[0] ? type : "data", path);
}

static int create_header_file(struct encryption *work)
{
	struct bc_job *job = &work->job;
	struct bc_device *data = job->data;
	bool created = !job->header;
	int err = 0;

	if (created)
		err = bc_device_open(&job->header, job->request->volume.header, BC_DEVICE_CREATE) ?:
			      bc_job_claim(job);
	if (!err)
		err = bc_tail_note(job->header, BC_NOTE_MAKING, 0, BC_HEADER_FILE_SIZE);
	if (err && created && job->header)
		bc_device_unlink(job->header);
	/* An erased header's bands must not outvote the new ones. */
	for (uint64_t band = 0; !err && job->volume && band < BC_HEADER_FILE_SIZE;
	     band += BC_BAND_SIZE)
		err = bc_fill_random(job->header, (struct bc_range){ band, BC_HEADER_SIZE }, NULL);
	if (!err && data->size < work->layout.size)
		err = bc_device_truncate(data, work->layout.size) ?: bc_device_flush(data);
	return err;
}

static int create(struct encryption *work)
{
	struct bc_job *job = &work->job;
	bool detached = job->request->volume.header;
	int err = bc_device_check_kept(job->data) ?: bc_device_measure(job->data);

	if (!err && job->data->size != work->length)
		return bc_fail(
			-EBUSY,
			"the length of %s has just changed; stop whatever writes to it, and try again",
			job->data->path);
	/* Whatever was written to it last must not be lost after we have copied it. */
	if (!err)
		err = bc_device_flush(job->data) ?: bc_job_commence(job, work->layout.size);
	/* It would name the volume. Since it is still there, the data does not use its place. */
	if (!err && work->replaces_volume && job->volume->bands[1]->class != BC_HEADER_ABSENT)
		err = bc_fill_random(job->data, (struct bc_range){ BC_BAND_SIZE, BC_SECTOR }, NULL);
	if (!err)
		err = detached ? create_header_file(work) :
				 bc_tail_note(job->data, BC_NOTE_MAKING, work->layout.size,
					      work->volume_size);
	bc_volume_free(job->volume);
	job->volume = NULL;
	if (!err)
		err = bc_volume_create(&job->volume, bc_job_bands(job), &work->plan,
				       &work->enrolment.key);
	if (!err)
		job->volume->access.force = bc_forced(job->request);
	return !err && detached ? bc_volume_note_host(job->volume, job->data) : err;
}

/* A file gives back where the head was put aside. */
static int trim_file(struct bc_job *job)
{
	struct bc_volume *volume = job->volume;
	uint64_t end = ROUND_UP(bc_data_end(&volume->header), BC_BAND_SIZE) + BC_BAND_PAIR;
	const struct bc_geometry geometry = { end, volume->header.data_size, end, true };
	int err;

	if (job->header || job->data->is_block || job->data->size != end + BC_BAND_PAIR)
		return 0;
	err = bc_volume_hold(volume) ?: bc_volume_resize(volume, &geometry);
	/* An interrupted run may have moved the tail already. */
	if (!err && job->data->size != end)
		err = bc_device_truncate(job->data, end) ?: bc_device_flush(job->data);
	bc_device_unlock(volume->device);
	return err;
}

static int carry_on(struct bc_job *job)
{
	const struct bc_header *header = &job->volume->header;
	struct bc_converter *converter = &job->converter;
	struct bc_range between = { bc_data_end(header), 0 };
	int err = bc_converter_settle(converter);

	/* From here on, the header is all that opens the data. */
	if (!err && job->header)
		err = bc_tail_clear_notes(job->header, BC_HEADER_FILE_SIZE);
	if (!err)
		err = bc_converter_start(converter, NULL) ?: bc_job_run(job);
	if (!err && !job->header) {
		between.length = header->volume_size - BC_BAND_PAIR - between.offset;
		err = bc_fill_random(job->data, between, NULL);
	}
	return err ?: bc_volume_conclude(job->volume, job->data) ?: trim_file(job);
}

static int start(struct encryption *work)
{
	struct bc_job *job = &work->job;
	int err = bc_job_claim(job) ?: plan(work) ?: confirm(work);

	if (!err)
		err = bc_enrolment_make(&work->enrolment, job->data->path) ?:
			      bc_new_key_derive(&work->enrolment.key);
	if (!err)
		err = create(work) ?: bc_job_load(job);
	return err ?: carry_on(job);
}

static int check_same(const struct encryption *work)
{
	const struct bc_header *header = &work->job.volume->header;
	const struct bcs_format_params *format = &work->format;
	char uuid[BC_UUID_TEXT_SIZE];

	bc_uuid_text(uuid, header->uuid);
	if ((format->label && strcmp(format->label, header->label) != 0) ||
	    (format->uuid && strcasecmp(format->uuid, uuid) != 0))
		return bc_fail(-EINVAL,
			       "%s got another label or UUID when its encryption began; finish "
			       "that without them, and change them afterwards",
			       work->job.data->path);
	return bc_new_layout_check_same(&header->suite, header->sector_size, format);
}

static int check_still_fits(const struct encryption *work)
{
	const struct bc_job *job = &work->job;
	uint64_t room = job->volume->header.cleartext_size;

	if (job->data->is_block)
		return bc_job_check_fit(job, &work->content, job->data->size, room);
	if (work->content.size <= room)
		return 0;
	return bc_fail(-ENOSPC,
		       "the %s in %s has grown since it was to be encrypted; shrink it to %s again",
		       work->content.signature.type, job->data->path, bc_size_text(room).text);
}

static int resume(struct encryption *work)
{
	struct bc_job *job = &work->job;
	const struct bc_header *header = &job->volume->header;
	int err = bc_job_claim(job);

	if (!err)
		err = bc_job_check_volume(job) ?: bc_job_unlock(job, NULL);
	if (!err && !bc_header_is_converting(header)) {
		job->changed = true;
		return bc_volume_level(job->volume) ?: trim_file(job);
	}
	if (!err)
		err = check_same(work) ?: bc_job_load(job) ?: bc_job_check_space(job, 0);
	/* The data is still whole, and may have been grown or replaced meanwhile. */
	if (!err && bc_first_band(header) && !job->converter.record.aside)
		err = check_content(work) ?: check_still_fits(work);
	return err ?: bc_job_commence(job, 0) ?: carry_on(job);
}

/* The device has a header that is not converting. 1 if it only seems to be a volume. */
static int judge_finished(struct encryption *work)
{
	struct bc_job *job = &work->job;
	const struct bc_volume *volume = job->volume;
	bool is_clear = work->content.signature.type[0] || work->patterned;

	if (job->header && volume->header.kind == BC_KIND_HEADER_FILE &&
	    volume->header.state == BC_STATE_ERASED)
		return bc_volume_check_no_remnant(volume) ?: 1;
	if (job->header && (is_clear || volume->header.kind != BC_KIND_HEADER_FILE))
		return bc_fail(-EEXIST, "%s is the header of another volume; name a new file",
			       job->header->path);
	/* Something was written over the first band. Zeros alone are only damage. */
	work->replaces_volume =
		!job->header && volume->bands[0]->class == BC_HEADER_ABSENT &&
		(work->content.signature.type[0] || (work->patterned && !work->starts_blank));
	if (work->replaces_volume)
		return 1;
	return bc_volume_check_keyed(volume) ?: bc_volume_check_data_device(volume, job->data);
}

/* Where the bands would be, there is cleartext so far, so this is a bad sector like any other. */
static int find_bad_sector(struct bc_device *data)
{
	uint64_t ends[] = { 0, MAX(ROUND_DOWN(data->size, BC_BAND_SIZE), BC_BAND_PAIR) -
				       BC_BAND_PAIR };
	size_t size = MIN(data->size, BC_BAND_PAIR);
	uint8_t *bytes = bc_device_buffer(size);
	int err = bytes ? 0 : -ENOMEM;

	for (size_t i = 0; !err && i < ARRAY_SIZE(ends); i++)
		err = bc_zone_read(data, bytes, size, ends[i]);
	if (bytes)
		explicit_bzero(bytes, size);
	free(bytes);
	return err;
}

/* No header is intact. 1 if none ever was, so that nothing is encrypted under it. */
static int judge_headerless(const struct encryption *work, int err)
{
	const struct bc_job *job = &work->job;
	struct bc_device *bands = bc_job_bands(job);
	struct bc_failure failure = bc_failure_save(err);
	bool torn = bc_failed_as(BCS_DAMAGED_HEADER), absent = bc_failed_as(BCS_NOT_A_VOLUME);
	uint64_t length;

	if (err == -EIO)
		return find_bad_sector(bands) ?: bc_failure_restore(&failure);
	if ((torn || absent) && bc_tail_read_note(bands, BC_NOTE_MAKING, job->header, &length))
		return 1;
	if (absent && job->header && !bc_forced(job->request) &&
	    (bands->is_block || bands->size >= BC_HEADER_FILE_SIZE ||
	     bc_content_is_no_header_file(bands)) &&
	    bands->size)
		return bc_fail(-EEXIST,
			       "%s holds data, and no header; name a new file, or give "
			       "{BCS_FORCE} to overwrite it",
			       bands->path);
	return absent ? 1 : bc_failure_restore(&failure);
}

static int choose_course(struct encryption *work)
{
	struct bc_job *job = &work->job;
	const char *header = job->request->volume.header;
	struct stat st;
	int result;

	work->has_writer = bc_file_has_writer(job->request->volume.device);
	result = bc_job_open_data(job, NULL);
	if (!result && header && lstat(header, &st))
		result = bc_check_lasting_place(header);
	if (!result && header && !lstat(header, &st))
		result = bc_load_device(&job->header, header, BC_DEVICE_WRITE) ?:
				 bc_check_not_key_file(job->request->key, job->header);
	/* From here on, no other conversion can change what we see. */
	if (!result)
		result = bc_job_exclude_others(job) ?: look_at_start(work);
	if (result || (header && !job->header))
		return result ?: start(work);
	result = bc_job_read(job);
	if (result)
		result = judge_headerless(work, result);
	else if (bc_header_is_converting(&job->volume->header) ||
		 bc_volume_ended_in_part(job->volume) || job->volume->header.wipes[0].length)
		return resume(work);
	else
		result = judge_finished(work);
	return result > 0 ? start(work) : result;
}

static int run(struct bc_request *request, const struct bcs_format_params *format,
	       const struct bcs_enrol_params *enrol, const struct bcs_conversion_params *params,
	       char **json)
{
	struct encryption work = { 0 };
	int err = bc_job_begin(&work.job, request, params, BC_ENCRYPT) ?:
			  bc_params_take(&work.format, format);

	if (!err)
		err = bc_refuse_setting(
			work.format.size || work.format.offset || work.format.file_system,
			"{size}, {offset} or {file_system}", "to data that is there already");
	if (!err && work.format.integrity)
		err = bc_fail(-EOPNOTSUPP,
			      "{integrity} needs room for a tag beside each sector, and "
			      "cannot be added in place; copy the data to a new volume");
	if (!err)
		err = bc_params_check_cipher(work.format.key_bits, work.format.sector_size);
	if (!err)
		err = bc_take_enrolment(&work.enrolment, enrol, request->key, false) ?:
			      choose_course(&work);
	bc_enrolment_release(&work.enrolment, err);
	bc_layout_clear(&work.layout);
	return bc_job_end(&work.job, json, err);
}

enum bcs_status bcs_encrypt(struct bcs_volume *volume, const struct bcs_format_params *format,
			    struct bcs_key *new_key, const struct bcs_enrol_params *enrol,
			    const struct bcs_conversion_params *params, unsigned int flags,
			    char **json)
{
	BC_GIVE(json, NULL);
	return BC_VOLUME_CALL(volume, new_key, flags, BCS_FORCE | BCS_ALLOW_DISCARDS,
			      run(request, format, enrol, params, json));
}
