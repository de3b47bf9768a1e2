// SPDX-License-Identifier: GPL-2.0-or-later
/* Leaving a volume's cleartext at the start of its device. */
#include "base/text.h"
#include "lib/convert/peek.h"
#include "lib/convert/tail.h"
#include "lib/ops/convert/job.h"
#include "lib/volume/conversion.h"

/* It may have been opened and changed since the last run, so each run looks. */
static int check_content(const struct bc_job *job, const struct bc_layout *layout)
{
	struct bc_file_system content;
	bool nested;
	int err = bc_peek_file_system(layout, job->data, &content, &nested);

	if (!err && nested && !job->header)
		return bc_fail(
			-EOPNOTSUPP,
			"%s holds another dm-bcrypt volume, whose bands would hide its own after "
			"a power cut; use {bcs_export()}",
			job->data->path);
	if (!err && content.size > layout->size && !bc_forced(job->request))
		return bc_fail(
			-EEXIST,
			"the %s on %s is larger than the volume's data, so it may use the space of "
			"the bands; give {BCS_FORCE} to overwrite that",
			content.signature.type, job->data->path);
	return err;
}

static int begin(struct bc_job *job)
{
	struct bc_conversion conversion = { .operation = BC_DECRYPT };
	const struct bc_header *header = &job->volume->header;
	struct bc_layout layout = { 0 };
	int err = bc_job_check_data(job, &conversion.flags);

	if (!err && job->header && header->data_offset)
		return bc_fail(
			-EOPNOTSUPP,
			"the data of %s starts at %s, and to move it to the start would overwrite "
			"whatever lies there; use {bcs_export()}",
			job->data->path, bc_size_text(header->data_offset).text);
	if (!err)
		err = bc_volume_describe(job->volume, &layout) ?: check_content(job, &layout);
	bc_layout_clear(&layout);
	if (!err)
		err = bc_confirm(
			BCS_HAZARD_CONVERT, false,
			"this decrypts the %s of %s in place, so that anyone can read them, and removes its keys",
			bc_size_text(header->cleartext_size).text, job->data->path);
	if (!err)
		err = bc_job_commence(job, header->cleartext_size);
	if (!err && !job->header)
		err = bc_job_move_tail_to_end(job);
	return err ?: bc_volume_announce(job->volume, &conversion) ?: bc_job_load(job);
}

static int resume(struct bc_job *job)
{
	struct bc_layout layout = { 0 };
	int err = bc_job_load(job) ?: bc_converter_layout(&job->converter, &layout);

	if (!err)
		err = check_content(job, &layout);
	bc_layout_clear(&layout);
	if (!err && !job->header &&
	    job->volume->header.volume_size != ROUND_DOWN(job->data->size, BC_BAND_SIZE))
		return bc_fail(-ENODEV,
			       "%s was resized while partly decrypted; give it its %s again",
			       job->data->path, bc_size_text(job->volume->header.volume_size).text);
	return err ?: bc_job_commence(job, 0);
}

static int convert(struct bc_job *job)
{
	const struct bc_header *header = &job->volume->header;
	struct bc_converter *converter = &job->converter;
	int err = bc_job_check_space(job, 0);

	if (!err)
		err = bc_header_is_converting(header) ? resume(job) : begin(job);
	if (!err)
		err = bc_converter_settle(converter) ?: bc_converter_start(converter, NULL);
	if (!err)
		err = bc_job_run(job);
	if (err)
		return err;
	if (job->header)
		return bc_volume_erase(job->header, true);
	return bc_tail_remove(job->data, header->cleartext_size, header->volume_size);
}

/* Only the end of a decryption leaves erased bands beside converting ones. */
static bool was_being_erased(const struct bc_volume *volume)
{
	bool erased = false, decrypting = false;

	for (unsigned int i = 0; i < volume->band_count; i++) {
		const struct bc_band *band = volume->bands[i];

		erased |= band->ours && band->header.state == BC_STATE_ERASED;
		decrypting |= band->ours && band->header.conversion.operation == BC_DECRYPT;
	}
	return erased && decrypting && volume->header.state == BC_STATE_ERASED;
}

static int find_reach(struct bc_job *job, uint64_t *end)
{
	struct bc_file_system content;
	int err = bc_file_system_find(job->data, &content);

	*end = content.size;
	return err;
}

/* The same command again, after it has finished, must not sound like a disaster. */
static int explain(const struct bc_job *job, int err)
{
	struct bc_failure failure = bc_failure_save(err);
	struct bc_file_system content;

	if ((!bc_failed_as(BCS_NOT_A_VOLUME) && !bc_failed_as(BCS_ERASED)) ||
	    bc_file_system_find(job->data, &content) || !content.size)
		return bc_failure_restore(&failure);
	return bc_fail_as(failure.status, "%s holds unencrypted %s, so there is nothing to decrypt",
			  job->data->path, content.signature.type);
}

static int decrypt(struct bc_job *job)
{
	int result = bc_job_open_data(job, NULL) ?: bc_job_claim(job);

	if (!result)
		result = bc_job_finish_removal(job, find_reach) ?: bc_job_read(job);
	if (result)
		return result > 0 ? 0 : explain(job, result);
	if (job->header && was_being_erased(job->volume)) {
		job->changed = true;
		return bc_volume_erase(job->header, true);
	}
	result = bc_job_check_volume(job);
	return result ? explain(job, result) : bc_job_unlock(job, NULL) ?: convert(job);
}

static int run(struct bc_request *request, const struct bcs_conversion_params *params, char **json)
{
	struct bc_job job;
	int err = bc_job_begin(&job, request, params, BC_DECRYPT) ?: decrypt(&job);

	return bc_job_end(&job, json, err);
}

enum bcs_status bcs_decrypt(struct bcs_volume *volume, struct bcs_key *key,
			    const struct bcs_conversion_params *params, unsigned int flags,
			    char **json)
{
	BC_GIVE(json, NULL);
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE | BCS_SPARSE,
			      run(request, params, json));
}
