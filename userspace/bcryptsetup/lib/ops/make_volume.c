// SPDX-License-Identifier: GPL-2.0-or-later
/* Making a volume. Everything that can be refused or asked comes before the first write. */
#include "lib/ops/make_volume.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "lib/backends/dm/integrity.h"
#include "lib/device/claim.h"
#include "lib/device/signature.h"
#include "lib/mount/mkfs.h"
#include "lib/ops/fill.h"
#include "lib/ops/new_layout.h"
#include "lib/ops/load.h"
#include "lib/volume/other_content.h"

/* A device or file to write. It is not opened until the last moment if it has to be created. */
struct place {
	const char *name;
	struct bc_device *device;
	bool created;
	char content[96]; /* what it is known to hold, or empty */
};

struct job {
	const struct bc_request *request;
	const struct bc_companion *companion;
	struct bcs_format_params params;
	struct place data, header;
	uint64_t device_size;
	struct bc_layout layout;
	struct bc_volume_plan plan;
	struct bc_enrolment enrolment;
	struct bc_volume *volume;
};

#ifdef BC_PORTABLE
static int check_integrity(void)
{
	return bc_fail(-EOPNOTSUPP, "integrity needs device-mapper, which this build leaves out");
}

static int write_tags(struct job *job)
{
	(void)job;
	return check_integrity();
}
#else
static int check_integrity(void)
{
	return bc_integrity_check();
}

static int write_tags(struct job *job)
{
	struct bc_layout *layout = &job->layout;
	int err = bc_integrity_format(job->data.device, layout);

	if (err)
		return err;
	if (layout->size < job->params.size)
		return bc_fail(-EIO, "%s: dm-integrity leaves only %s of the {size} asked for",
			       job->data.name, bc_size_text(layout->size).text);
	if (job->params.size)
		layout->size = job->params.size;
	return bc_volume_finish(job->volume, layout->size);
}
#endif

static int check_params(const struct job *job)
{
	const struct bcs_volume_params *volume = &job->request->volume;
	const struct bcs_format_params *params = &job->params;
	unsigned int flags = job->request->flags;

	if (volume->type && strcmp(volume->type, "bcrypt") != 0)
		return bc_fail(-EINVAL,
			       "{bcs_format()} makes only dm-bcrypt volumes, not %s; use "
			       "cryptsetup for that",
			       volume->type);
	/* It would be ignored, and an offset that is ignored overwrites the wrong place. */
	if (volume->partition_size || volume->cipher || volume->key_bits || volume->sector_size ||
	    volume->offset || volume->size)
		return bc_fail(-EINVAL, "a new volume's size, offset and cipher belong in "
					"{bcs_format_params}, not in {bcs_volume_params}");
	if ((flags & BCS_SPARSE) && ((flags & BCS_WIPE) || params->integrity))
		return bc_fail(-EINVAL,
			       "{BCS_SPARSE} does not go with %s, which writes every sector",
			       bc_words_of(flags & BCS_WIPE ? "{BCS_WIPE}" : "{integrity}"));
	if (params->integrity && strcmp(params->integrity, BC_INTEGRITY_NAME) != 0)
		return bc_fail(-EINVAL, "{integrity} takes only " BC_INTEGRITY_NAME);
	if (params->file_system && !bc_text_is_choice(BC_MKFS_TYPES, params->file_system))
		return bc_fail(-EINVAL, "{file_system} takes " BC_MKFS_TYPES ", not \"%s\"",
			       params->file_system);
	return bc_params_check_cipher(params->key_bits, params->sector_size) ?:
		       params->integrity				     ? check_integrity() :
									       0;
}

static int look_at(const struct job *job, struct place *place)
{
	const struct bcs_key volume_key = { .params.volume_key_file = job->params.volume_key_file };
	struct bc_signature signature;
	struct bc_identity identity;
	int err = bc_check_not_key_file(job->request->key, place->device);

	if (!err)
		err = bc_check_not_key_file(&volume_key, place->device);
	if (!err)
		err = bc_device_claim(place->device);
	/* The long search only decides whether {BCS_FORCE} is needed. */
	if (!err)
		err = bc_forced(job->request) ?
			      bc_volume_identify(place->device, &identity) :
			      bc_volume_identify_thoroughly(place->device, &identity);
	if (err)
		return err;
	if (identity.class == BC_HEADER_ABSENT) {
		err = bc_signature_find(place->device, &signature);
		if (!err && signature.type[0])
			snprintf(place->content, sizeof(place->content), "%s (%s)",
				 signature.partition_table ? "a partition table" : "a signature",
				 signature.type);
		return err;
	}
	snprintf(place->content, sizeof(place->content), "a %sdm-bcrypt volume",
		 identity.class == BC_HEADER_VALID	 ? "" :
		 identity.class >= BC_HEADER_UNSUPPORTED ? "newer " :
							   "damaged ");
	return 0;
}

static bool can_be_created(const char *name)
{
	bool is_tag = name[strspn(name, "ABDEILPRTU")] == '=';
	struct stat st;

	/*
	 * A mistyped /dev/sdX must not become a file in memory, nor UUID=... a file by that name.
	 */
	if (bc_text_after(name, "/dev/") && !bc_text_after(name, "/dev/shm/"))
		return false;
	return !is_tag && lstat(name, &st) && errno == ENOENT;
}

static int open_place(struct place *place, const char *name, bool may_create)
{
	place->name = name;
	if (may_create && can_be_created(name))
		return 0;
	return bc_load_device(&place->device, name, BC_DEVICE_WRITE);
}

static int open_places(struct job *job)
{
	const char *name = job->request->volume.device, *header = job->request->volume.header;
	int err;

	/* Then it is a new file, which only create() opens. */
	if (job->companion) {
		job->data.name = name;
		return 0;
	}
	err = open_place(&job->data, name, job->params.size);
	if (err == -ENODEV && can_be_created(name))
		return bc_fail(err, "%s: no such device or file; to create a file, give {size}",
			       name);
	if (!err && header)
		err = open_place(&job->header, header, true);
	if (!err && header &&
	    (job->data.device && job->header.device ?
		     bc_device_same(job->data.device, job->header.device) :
		     !strcmp(name, header)))
		return bc_fail(-EINVAL, "%s cannot be its own {header}; leave that out", name);
	if (!err && job->data.device)
		err = look_at(job, &job->data);
	if (err || !job->header.device)
		return err;
	err = look_at(job, &job->header);
	if (!err && !job->header.content[0] && bc_content_is_no_header_file(job->header.device))
		bc_text_copy(job->header.content, sizeof(job->header.content),
			     "data, and no header");
	return err;
}

static int plan(struct job *job)
{
	const struct bc_device *device = job->data.device;
	int err;

	job->layout.type = "bcrypt";
	job->layout.allow_discards = job->request->flags & BCS_ALLOW_DISCARDS;
	job->device_size = device ? device->size : 0;
	job->plan = (struct bc_volume_plan){
		.kind = job->header.name ? BC_KIND_HEADER_FILE : BC_KIND_ATTACHED,
		.uuid = job->params.uuid,
		.label = job->params.label,
		.layout = &job->layout,
	};
	err = bc_new_layout_geometry(&job->layout, &job->params, job->header.name, job->data.name,
				     &job->device_size, !device || !device->is_block);
	if (!err)
		err = bc_new_layout_cipher(&job->layout, &job->params, job->request->key);
	if (!err)
		err = bc_volume_check_plan(&job->plan, job->device_size);
	return !err && job->params.file_system ?
		       bc_mkfs_check(job->params.file_system, &job->layout) :
		       err;
}

static int confirm(const struct place *place)
{
	if (!place->device || !place->device->size)
		return 0;
	if (place->content[0])
		return bc_confirm(BCS_HAZARD_OVERWRITE, true,
				  "%s holds %s, which formatting destroys", place->name,
				  place->content);
	return bc_confirm(BCS_HAZARD_OVERWRITE, false, "formatting destroys whatever %s holds",
			  place->name);
}

static int create(struct place *place)
{
	int err;

	if (!place->name || place->device)
		return 0;
	err = bc_device_open(&place->device, place->name, BC_DEVICE_CREATE);
	place->created = !err;
	return err ?: bc_device_claim(place->device);
}

static bool holds_anything(const struct bc_device *device)
{
	struct stat st;

	return device->is_block || fstat(device->fd, &st) || st.st_blocks;
}

/* With a header elsewhere, nothing else overwrites the ends, where the old signature lies. */
static int wipe_ends(struct bc_device *device, struct bc_range range)
{
	struct bc_range start = { range.offset, MIN(range.length, BC_BAND_PAIR) };
	struct bc_range end = { range.offset + range.length - start.length, start.length };
	int err = bc_fill_random(device, start, NULL);

	if (err)
		return err;
	return bc_fill_random(device, end, NULL);
}

static int prepare_space(struct job *job)
{
	struct bc_device *device = job->data.device;
	struct bc_range range = { job->layout.offset, job->layout.size };
	uint64_t old_size = device->size;
	bool sized = job->params.size, sparse = job->request->flags & BCS_SPARSE;
	bool had_data = range.offset < old_size && holds_anything(device);
	int err;

	/* Only a second volume, inside a device, must leave what lies around it alone. */
	if (!job->header.name || !(sized || job->params.offset))
		range = (struct bc_range){ 0, job->device_size };
	/* This may be refused, so it comes before the old volume is destroyed. */
	err = bc_file_extend(device, sized && had_data ? range.offset : old_size,
			     sized ? range.offset + range.length : old_size, sparse);
	if (err || range.offset >= old_size)
		return err;
	range.length = MIN(range.length, old_size - range.offset);
	err = bc_volume_obliterate(device, old_size, range);
	if (err)
		return err;

	if ((job->request->flags & BCS_WIPE) || (sized && !had_data && !sparse))
		return bc_fill_random(device, range, "filling");
	if (had_data && !job->params.integrity)
		bc_warn("%s is not wiped, so any old cleartext remains on it until it is "
			"overwritten; {BCS_WIPE} does that",
			job->data.name);
	return job->header.name && job->data.content[0] && !range.offset ?
		       wipe_ends(device, range) :
		       0;
}

static int write_volume(struct job *job)
{
	int err = create(&job->header) ?: create(&job->data);

	if (!err)
		err = prepare_space(job);
	if (!err)
		err = bc_volume_create(&job->volume, job->header.device ?: job->data.device,
				       &job->plan, &job->enrolment.key);
	return !err && job->header.device ? bc_volume_note_host(job->volume, job->data.device) :
					    err;
}

/* The steps that write to the cleartext, now that there is one. */
static int fill_cleartext(struct job *job)
{
	int err;

	bc_layout_clear(&job->layout);
	err = bc_volume_describe(job->volume, &job->layout);
	if (!err && job->params.integrity)
		err = write_tags(job);
	if (!err && job->params.file_system)
		err = bc_mkfs(job->params.file_system, job->data.device, &job->layout);
	return err;
}

static void release(struct place *place, int err)
{
	bc_close_new_file(place->device, place->created ? err : 0);
}

static int report_volume(const struct job *job, char **json)
{
	json_object *report = json_object_new_object();

	bc_describe_header(report, job->volume);
	bc_report_number(report, "slot", job->enrolment.key.slot);
	return bc_report_give(report, json, 0);
}

int bc_make_volume(const struct bc_request *request, const struct bcs_format_params *params,
		   const struct bcs_enrol_params *enrol, const struct bc_companion *companion,
		   char **json)
{
	struct job job = { .request = request, .companion = companion };
	int err = bc_params_take(&job.params, params) ?: check_params(&job);

	if (!err)
		err = bc_take_enrolment(&job.enrolment, enrol, request->key, false);
	if (!err)
		err = open_places(&job) ?: plan(&job);
	if (!err && companion)
		err = companion->check(companion->context, job.device_size);
	if (!err)
		err = confirm(&job.data) ?: confirm(&job.header);
	if (!err)
		err = bc_enrolment_make(&job.enrolment, job.data.name) ?:
			      bc_new_key_derive(&job.enrolment.key);
	if (!err && companion)
		err = companion->write(companion->context);
	if (!err)
		err = write_volume(&job) ?: fill_cleartext(&job);
	if (!err && companion)
		err = companion->finish(companion->context);
	if (!err)
		err = report_volume(&job, json);
	bc_volume_free(job.volume);
	bc_enrolment_release(&job.enrolment, err);
	bc_layout_clear(&job.layout);
	release(&job.data, err);
	release(&job.header, err);
	return err;
}

enum bcs_status bcs_format(struct bcs_volume *volume, const struct bcs_format_params *params,
			   struct bcs_key *new_key, const struct bcs_enrol_params *enrol,
			   unsigned int flags, char **json)
{
	BC_GIVE(json, NULL);
	return BC_VOLUME_CALL(volume, new_key, flags,
			      BCS_FORCE | BCS_SPARSE | BCS_WIPE | BCS_ALLOW_DISCARDS,
			      bc_make_volume(request, params, enrol, NULL, json));
}
