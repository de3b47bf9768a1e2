// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/ops/convert/job.h"

#include <string.h>
#include <sys/sendfile.h>

#include "lib/convert/peek.h"
#include "lib/device/claim.h"
#include "lib/foreign/detect_luks.h"

#define RATE_MIN (64 * BC_KIB)

static int check_params(const struct bc_job *job)
{
	static const char here[] = "to this conversion";
	const struct bcs_volume_params *volume = &job->request->volume;
	const struct bcs_conversion_params *params = &job->params;
	bool swaps = job->operation > BC_DECRYPT,
	     has_keys = swaps || job->operation == BC_REENCRYPT;
	bool needs_room =
		job->operation == BC_TAKE_OVER || (job->operation == BC_ENCRYPT && !volume->header);
	int err = bc_refuse_setting(
		!has_keys && (params->drop || params->more_keys || params->only_given_keys),
		"{drop}, {more_keys} or {only_given_keys}", here);

	if (volume->type || volume->partition_size || volume->cipher || volume->key_bits ||
	    volume->sector_size || volume->offset || volume->size || volume->skip)
		return bc_fail(-EINVAL, "a conversion takes only the device and the header from "
					"{bcs_volume_params}");
	if (params->max_rate && params->max_rate < RATE_MIN)
		return bc_fail(-EINVAL,
			       "{max_rate} is in bytes a second, and at least 64K; 50M is a "
			       "gentle pace");
	bc_ignore_setting(params->unused_size && !needs_room, "{unused_size}",
			  "where no room is needed");
	bc_ignore_setting(params->max_rate && swaps, "{max_rate}", "here, since no data moves");
	return err ?: bc_refuse_setting(params->backup && !swaps, "{backup}", here);
}

int bc_job_begin(struct bc_job *job, struct bc_request *request,
		 const struct bcs_conversion_params *params, enum bc_operation operation)
{
	*job = (struct bc_job){ .request = request, .operation = operation };
	return bc_params_take(&job->params, params) ?: check_params(job);
}

static json_object *report_on(const struct bc_job *job)
{
	json_object *report = json_object_new_object(), *dropped;
	char uuid[BC_UUID_TEXT_SIZE] = "";

	if (job->volume && job->operation != BC_DECRYPT)
		bc_uuid_text(uuid, job->volume->header.uuid);
	bc_report_text(report, "operation", bc_operation_words(job->operation)->name);
	bc_report_bool(report, "changed", job->changed);
	bc_report_text_if_any(report, "uuid", uuid);
	bc_report_number_if_any(report, "size_bytes",
				job->volume ? job->volume->header.cleartext_size : 0);
	bc_report_text_if_any(report, "backup", job->backup);
	dropped = bc_report_array(report, "dropped_slots");
	for (int slot = 0; slot < BC_SLOTS; slot++)
		if (job->dropped >> slot & 1)
			bc_report_number(dropped, NULL, slot);
	return report;
}

int bc_job_end(struct bc_job *job, char **json, int err)
{
	if (!err)
		err = bc_report_give(report_on(job), json, 0);
	/* After those two, the same call would only fail again. */
	else if (job->changed && err != -ENODEV && err != -EEXIST)
		err = bc_fail(err, "%s; to go on, %srun %s again%s", bc_error_message(),
			      err == -ENOSPC || err == -EDQUOT ? "free some space, and " : "",
			      bc_words_of(bc_operation_words(job->operation)->call),
			      job->header ? bc_words(", with the same {header}") : "");
	bc_converter_release(&job->converter);
	bc_volume_free(job->volume);
	bc_device_close(job->header);
	bc_device_close(job->data);
	return err;
}

int bc_job_exclude_others(struct bc_job *job)
{
	int err = bc_device_claim_conversion(job->data);

	if (!err && job->header && bc_device_same(job->data, job->header))
		return bc_fail(-EINVAL, "%s cannot be its own {header}; leave that out",
			       job->data->path);
	if (!err && job->header)
		err = bc_device_claim_conversion(job->header);
	return err ?: bc_check_not_key_file(job->request->key, job->data);
}

int bc_job_claim(struct bc_job *job)
{
	int err = bc_job_exclude_others(job);

	return err || job->mapping ? err : bc_device_claim(job->data);
}

int bc_job_read(struct bc_job *job)
{
	const struct bc_volume_access access = { .converting = true, .header_only = job->header };
	int err;

	bc_volume_free(job->volume);
	job->volume = NULL;
	err = bc_bcrypt_read_as(job->request, &job->volume, bc_job_bands(job), access);
	if (err == -ENODEV && (job->operation == BC_REENCRYPT || job->operation == BC_DECRYPT) &&
	    bc_foreign_is_luks(bc_job_bands(job)))
		return bc_fail_as(BCS_NOT_A_VOLUME,
				  "%s is a LUKS volume; use cryptsetup on it, or first "
				  "{bcs_convert(bcrypt)}",
				  bc_job_bands(job)->path);
	return err;
}

int bc_job_check_volume(const struct bc_job *job)
{
	const struct bc_volume *volume = job->volume;
	const struct bc_header *header = &volume->header;
	const char *path = volume->device->path;
	int err = bc_volume_check_keyed(volume) ?: bc_volume_check_data_device(volume, job->data);

	if (!err && header->conversion.operation != job->operation)
		err = bc_volume_check_unconverted(volume);
	if (err)
		return err;
	if (header->backup)
		return bc_fail(-EINVAL,
			       "%s is a backup; leave {header} out to convert the volume itself",
			       path);
	if (header->integrity)
		return bc_fail(-EOPNOTSUPP,
			       "%s has integrity (" BC_INTEGRITY_NAME
			       "), and such a volume cannot be "
			       "converted in place; copy its data to a new one",
			       path);
	if (header->flags & BC_FLAG_ADOPTED)
		return bc_fail(
			-EOPNOTSUPP,
			"%s was adopted, and the other system's header would then read garbage; "
			"for LUKS, use {bcs_convert(bcrypt)} first",
			path);
	return bc_volume_check_changeable(volume);
}

int bc_job_unlock(struct bc_job *job, struct bc_secret *secret)
{
	/* The job brings the bands up to date itself. */
	struct bc_unlocking how = { .volume = job->volume,
				    .key = job->request->key,
				    .no_warning = true,
				    .key_matters = job->params.only_given_keys,
				    .kept_secret = secret };
	struct bc_layout layout = { 0 };
	int err = bc_check_key_has_slot(job->request->key) ?: bc_keys_unlock(&how);

	/* Only now is the header known to be the true one. */
	if (!err)
		err = bc_job_check_volume(job) ?: bc_volume_layout(job->volume, job->data, &layout);
	bc_layout_clear(&layout);
	return err ?: bc_device_check_kept(job->data);
}

int bc_job_check_data(const struct bc_job *job, uint32_t *flags)
{
	struct bc_layout layout;
	int patterned, err = bc_volume_describe(job->volume, &layout);

	if (!err)
		err = bc_volume_check_data_writable(job->volume, job->data) ?:
			      bc_job_check_blocks(job, &layout);
	patterned = err ?: bc_peek_is_patterned(&layout, job->data);
	bc_layout_clear(&layout);
	if (patterned == -EOPNOTSUPP)
		return bc_fail(patterned,
			       "%s: %s, and so cannot be converted in place; open it, and "
			       "copy its data to a new volume",
			       job->data->path, bc_error_message());
	if (!patterned && job->header && !job->mapping && !bc_forced(job->request) &&
	    !bc_volume_knows_start(job->volume, job->data))
		return bc_fail(
			-EEXIST,
			"%s reads as random bytes through %s, which may be another volume's "
			"header, and would then destroy the data; check both, or give {BCS_FORCE}",
			job->data->path, job->header->path);
	*flags = patterned > 0 && job->header ? BC_CONVERSION_PATTERNED : 0;
	return MIN(patterned, 0);
}

int bc_job_load(struct bc_job *job)
{
	bool sparse = job->request->flags & BCS_SPARSE;
	int err;

	bc_converter_release(&job->converter);
	err = bc_converter_load(&job->converter, job->volume, job->data);
	bc_ignore_setting(sparse && job->data->is_block, "{BCS_SPARSE}", "on a block device");
	job->converter.in_use = job->mapping;
	job->converter.keep_holes = sparse && !job->data->is_block;
	if (!err)
		err = bc_job_check_blocks(job, &job->converter.layout);
	/* The kernel has the key of an open volume, and that is compared with the header's. */
	return err || job->mapping ? err : bc_converter_check_device(&job->converter);
}

/* It may have been moved to another file system, and that copy lacks our last records. */
static int rescue_header(const struct bc_device *header)
{
	struct bc_device *copy;
	off_t done = 0;
	int err = bc_device_open(&copy, header->path, BC_DEVICE_CREATE);

	while (!err && (uint64_t)done < header->size)
		if (sendfile(copy->fd, header->fd, &done, header->size - done) <= 0)
			err = bc_fail_errno("cannot write %s", header->path);
	if (bc_close_new_file(copy, err ?: bc_device_flush(copy)))
		return -EIO;
	return bc_fail(-EBUSY,
		       "%s was deleted or moved meanwhile, and has been put back, since no "
		       "copy of it knows how far the work is",
		       header->path);
}

int bc_job_check_kept(const struct bc_job *job)
{
	if (job->header && bc_device_check_kept(job->header))
		return rescue_header(job->header);
	return bc_device_check_kept(job->data);
}
