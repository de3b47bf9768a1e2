// SPDX-License-Identifier: GPL-2.0-or-later
/* Replacing the volume key and the master key, of a volume that is closed or open. */
#include <string.h>

#include "base/text.h"
#include "lib/cipher/spec.h"
#include "lib/convert/online.h"
#include "lib/convert/peek.h"
#include "lib/device/sysfs.h"
#include "lib/ops/convert/key_choice.h"
#include "lib/ops/new_layout.h"
#include "lib/ops/unlock.h"
#include "lib/volume/conversion.h"

struct reencryption {
	struct bc_key_choice choice; /* first, for its callbacks */
	struct bc_job job;
	struct bcs_format_params format;
	struct bc_mapping mapping;
	struct bc_layout new; /* its cipher, key and sector size */
	struct bc_conversion conversion;
	struct bc_kept_keys *kept;
};

static int read_volume(struct reencryption *work)
{
	struct bc_job *job = &work->job;
	int err = bc_job_open_data(job, &work->mapping) ?: bc_job_claim(job) ?: bc_job_read(job);

	if (job->mapping && !strcmp(job->mapping->type, "bcrypt"))
		err = bc_source_blame_header(job->request, job->mapping, err);
	if (!err)
		err = bc_job_check_volume(job);
	return !err && job->mapping ? bc_online_check(job->mapping, bc_job_bands(job)) : err;
}

/* Whatever is mounted has been told the size of a sector. */
static int check_open_sectors(const struct bc_job *job, uint32_t wanted)
{
	uint64_t block;

	if (!job->mapping ||
	    (bc_sysfs_number(job->mapping->devno, "queue/logical_block_size", &block) &&
	     wanted <= block))
		return 0;
	return bc_fail(-EBUSY, "the sectors of %s cannot grow while it is open; close it first",
		       job->mapping->name);
}

static int check_sectors(const struct reencryption *work)
{
	const struct bc_job *job = &work->job;
	const struct bc_header *header = &job->volume->header;
	uint32_t wanted = work->new.sector_size;
	struct bc_file_system content;
	struct bc_layout layout;
	int err;

	if (wanted == header->sector_size)
		return 0;
	if (header->cleartext_size % wanted || header->data_offset % wanted)
		return bc_fail(-EINVAL,
			       "the data of %s does not start and end with %u-byte sectors; "
			       "give a smaller {sector_size}, or resize it first",
			       job->data->path, wanted);
	err = bc_volume_describe(job->volume, &layout) ?:
		      bc_peek_file_system(&layout, job->data, &content, NULL);
	bc_layout_clear(&layout);
	return err ?: bc_job_check_sectors(job, &content, header->sector_size, wanted);
}

/* What is not given stays as it is, or as an interrupted run had chosen. */
static int choose_cipher(struct reencryption *work)
{
	const struct bc_header *header = &work->job.volume->header;
	bool resumed = bc_header_is_converting(header);
	const struct bc_suite *suite = resumed ? &header->conversion.new_suite : &header->suite;
	struct bcs_format_params format = work->format;
	char name[BC_SUITE_NAME_SIZE];
	int err;

	bc_suite_name(suite, name);
	if (resumed || !format.cipher || !strcmp(format.cipher, name)) {
		format.cipher = name;
		format.key_bits = format.key_bits ?: suite->key_size * 8u;
	}
	work->new.sector_size = format.sector_size ?:
					resumed	   ? header->conversion.new_sector_size :
						     header->sector_size;
	err = bc_new_layout_cipher(&work->new, &format, work->job.request->key);
	if (!err && bc_cipher_check_userspace(work->new.cipher, work->new.key.size))
		return bc_fail(-EOPNOTSUPP,
			       "%s, which converting in place needs; choose another {cipher}",
			       bc_error_message());
	work->conversion.operation = BC_REENCRYPT;
	work->conversion.new_sector_size = work->new.sector_size;
	return err   ?:
		       bc_suite_from_text(&work->conversion.new_suite, work->new.cipher,
					  work->new.key.size);
}

static int take_key(struct bc_key_choice *choice, struct bcs_key *key, int *slot)
{
	struct reencryption *work = (struct reencryption *)choice;
	struct bc_volume *copy;
	int err = bc_choice_unlock(choice, key, &copy, NULL);

	if (!err) {
		*slot = copy->keys->slot;
		work->kept->lock_keys[*slot] = copy->keys->lock_key;
	}
	bc_volume_free(copy);
	return err;
}

static int choose_keys(struct reencryption *work)
{
	struct bc_job *job = &work->job;
	const struct bc_volume_keys *keys = job->volume->keys;
	struct bc_key_choice *choice = &work->choice;
	int err;

	work->kept = bc_secret_alloc(sizeof(*work->kept));
	if (!work->kept)
		return -ENOMEM;
	*choice = (struct bc_key_choice){
		.job = job,
		.used = bc_choice_used_slots(job->volume),
		.describe = bc_choice_describe_slot,
		.take = take_key,
		.given = (uint64_t)1 << keys->slot,
	};
	work->kept->lock_keys[keys->slot] = keys->lock_key;
	for (int i = 0; i < BC_SLOTS; i++) {
		uint8_t kind = keys->sealed.slots[i].kind;

		choice->askable |= (uint64_t)(kind != BC_KEY_TWO_FACTOR && kind != BC_KEY_COMMAND &&
					      kind != BC_KEY_TOKEN)
				   << i;
	}
	err = bc_volume_find_carriable(job->volume, &choice->carriable) ?: bc_choose_keys(choice);
	work->kept->given = choice->given;
	work->kept->carried = choice->carried;
	if (!err)
		err = bc_confirm_only_tokens(job->volume, job->dropped);
	if (err)
		return err;
	return bc_confirm_keys(choice,
			       bc_words("this rewrites the %s of %s under new keys, with %s",
					bc_size_text(job->volume->header.cleartext_size).text,
					job->data->path, work->new.cipher));
}

/* The keys were chosen when it began. */
static int check_keys_settled(const struct bc_job *job)
{
	uint64_t still = job->params.drop & bc_choice_used_slots(job->volume);

	if (still ||
	    (job->params.only_given_keys && job->volume->header.compatible & BC_COMPATIBLE_CARRIED))
		return bc_fail(
			-EINVAL,
			"the re-encryption of %s has its new keys already; finish it without {drop} "
			"and {only_given_keys}, and then run it again with them",
			job->data->path);
	return 0;
}

static int begin(struct reencryption *work)
{
	struct bc_job *job = &work->job;
	struct bc_volume *volume = job->volume;
	enum bc_step step = volume->header.conversion.step;
	int err = choose_cipher(work);

	if (!err && !step)
		err = bc_job_check_data(job, &work->conversion.flags) ?: check_sectors(work);
	else if (!err)
		err = bc_job_load(job);
	if (!err && job->mapping)
		err = bc_online_try(job->mapping, volume, &work->new);
	if (!err && step < BC_STEP_REKEYED)
		err = choose_keys(work);
	if (!err)
		err = bc_job_commence(job, volume->header.cleartext_size);
	if (!err && !step)
		err = bc_volume_announce(volume, &work->conversion);
	if (!err && step < BC_STEP_REKEYED)
		err = bc_volume_rekey(volume, work->kept, job->data);
	if (!err)
		err = bc_job_load(job) ?: bc_converter_settle(&job->converter);
	return err ?: bc_converter_start(&job->converter, &work->new.key);
}

static int convert(struct reencryption *work)
{
	struct bc_job *job = &work->job;
	const struct bc_conversion *conversion = &job->volume->header.conversion;
	int err = bc_job_check_space(job, 0) ?:
					       check_open_sectors(job, conversion->new_sector_size ?:
									       work->format.sector_size);

	if (!err && conversion->step)
		err = bc_new_layout_check_same(&conversion->new_suite, conversion->new_sector_size,
					       &work->format);
	if (!err && conversion->step >= BC_STEP_REKEYED)
		err = check_keys_settled(job);
	if (!err && conversion->step < BC_STEP_MOVING)
		err = begin(work);
	else if (!err)
		err = bc_job_load(job) ?: job->mapping ? 0 : bc_converter_settle(&job->converter);
	if (!err)
		err = bc_job_run(job) ?: bc_volume_conclude(job->volume, job->data);
	if (!err)
		bc_warn("old backups and copies of the header of %s no longer fit its data; delete them, "
			"and make a new one with {bcs_backup()}",
			job->data->path);
	return err;
}

/* Whether this is the command whose last change was cut short, and not a wish for more. */
static bool only_finishes(const struct reencryption *work)
{
	const struct bc_volume *volume = work->job.volume;

	return bc_volume_ended_in_part(volume) == BC_REENCRYPT && !check_keys_settled(&work->job) &&
	       !(work->job.params.only_given_keys && bc_slots_used(&volume->keys->sealed) > 1) &&
	       !bc_new_layout_check_same(&volume->header.suite, volume->header.sector_size,
					 &work->format);
}

static int finish_last_run(struct bc_job *job)
{
	bc_warn("%s had all but finished a re-encryption, and only that is done now; for new keys, run "
		"{bcs_reencrypt()} again",
		job->data->path);
	return bc_job_commence(job, 0) ?: bc_volume_level(job->volume);
}

static int run(struct bc_request *request, struct bcs_format_params const *format,
	       const struct bcs_conversion_params *params, char **json)
{
	struct reencryption work = { 0 };
	const struct bcs_format_params *wanted = &work.format;
	struct bc_job *job = &work.job;
	int err = bc_job_begin(job, request, params, BC_REENCRYPT) ?:
			  bc_params_take(&work.format, format);

	if (!err && (wanted->size || wanted->offset || wanted->label || wanted->uuid ||
		     wanted->integrity || wanted->file_system || wanted->volume_key_file))
		err = bc_fail(
			-EINVAL,
			"a re-encryption can change only {cipher}, {key_bits} and {sector_size}");
	if (!err)
		err = bc_params_check_cipher(wanted->key_bits, wanted->sector_size);
	if (!err)
		err = read_volume(&work) ?: bc_job_unlock(job, NULL);
	if (!err)
		err = only_finishes(&work) ? finish_last_run(job) : convert(&work);
	bc_secret_free(work.kept);
	bc_layout_clear(&work.new);
	return bc_job_end(job, json, err);
}

enum bcs_status bcs_reencrypt(struct bcs_volume *volume, struct bcs_key *key,
			      const struct bcs_format_params *format,
			      const struct bcs_conversion_params *params, unsigned int flags,
			      char **json)
{
	BC_GIVE(json, NULL);
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE | BCS_SPARSE,
			      run(request, format, params, json));
}
