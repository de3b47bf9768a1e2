// SPDX-License-Identifier: GPL-2.0-or-later
/* Giving a LUKS volume our header in the place of its own. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "lib/convert/peek.h"
#include "lib/convert/tail.h"
#include "lib/foreign/detect_luks.h"
#include "lib/foreign/libcryptsetup.h"
#include "lib/foreign/luks_token.h"
#include "lib/formats/foreign_secret.h"
#include "lib/ops/convert/key_choice.h"
#include "lib/volume/conversion.h"
#include "lib/volume/create.h"
#include "lib/volume/other_content.h"

#define LUKS1_HEADER_MAX (16 * BC_MIB)

struct takeover {
	struct bc_key_choice choice; /* first, for its callbacks */
	struct bc_enrolment enrolment; /* only for its KDF */
	struct bc_luks luks;
	struct bc_token tokens[BC_LUKS_TOKENS];
	size_t token_count;
	struct bc_layout layout;
	struct bc_volume_plan plan;
	uint64_t length, volume_size; /* of the file before, and of the volume */
	struct bc_new_key keys[BC_LUKS_SLOTS];
	int own_slot;
	uint8_t first_bytes[4096]; /* of the LUKS header; any change shows there */
};

/* Unless another KDF is asked for, a key does not lose a memory-hard one. */
static struct bc_kdf_request kdf_for(const struct takeover *work, int slot)
{
	struct bc_kdf_request kdf = work->enrolment.key.kdf;
	struct crypt_pbkdf_type old = { 0 };

	if (!kdf.algorithm && !kdf.iterations &&
	    !crypt_keyslot_get_pbkdf(work->luks.context, slot, &old) && old.max_memory_kb)
		kdf.algorithm = BC_KDF_ARGON2ID;
	return kdf;
}

static int try_secret(struct bc_source *source, const void *context, const struct bc_secret *secret)
{
	struct takeover *work = (struct takeover *)context;
	const struct bcs_key_params *params = &source->request->key->params;
	bool is_text = !params->key_file && !params->secret_is_binary;
	struct bc_new_key *key;
	int err;

	if (!secret->size)
		return bc_fail(-ENOKEY, "the passphrase is empty, and an empty one is refused");
	err = bc_luks_unlock(&work->luks, secret, params->has_slot ? (int)params->slot : -1,
			     &source->layout.key, &source->slot);
	if (err)
		return err;
	key = &work->keys[source->slot];
	bc_secret_free(key->credential);
	*key = (struct bc_new_key){ .kdf = kdf_for(work, source->slot),
				    .slot = source->slot,
				    .description.kind = BC_KEY_PASSPHRASE };
	err = bc_credential_new(&key->credential, secret, is_text ? BC_SECRET_TEXT : BC_SECRET_FILE,
				NULL);
	if (!err && key->credential->to_enrol < 0)
		key->credential->to_enrol = 0;
	return err;
}

static int take_key(struct bc_key_choice *choice, struct bcs_key *key, int *slot)
{
	struct takeover *work = (struct takeover *)choice;
	struct bc_request request = { .key = key };
	const struct bcs_key_params *params = &key->params;
	const char *path = choice->job->data->path;
	/* The prompt names this device, and nothing reads it. */
	struct bc_phrase name = params->has_slot ?
					bc_words_format("key slot %u of %s", params->slot, path) :
					bc_words_format("%s", path);
	struct bc_source source = { .request = &request,
				    .data = &(struct bc_device){ .path = name.text } };
	int err = bc_key_check_one_source(key);

	if (!err && (params->key_command || params->share_files || params->factor_file ||
		     params->volume_key_file || params->token_only))
		err = bc_fail(
			-EINVAL,
			"only a passphrase or a key file can cross from LUKS; give one of those");
	if (!err)
		err = bc_foreign_try_secrets(&source, try_secret, work);
	*slot = source.slot;
	if (!err && !work->layout.key.size)
		err = bc_secret_copy(&work->layout.key, source.layout.key.data,
				     source.layout.key.size);
	bc_layout_clear(&source.layout);
	return err;
}

static struct bc_phrase describe_slot(const struct bc_key_choice *choice, int slot)
{
	const struct takeover *work = (const struct takeover *)choice;

	for (size_t i = 0; i < work->token_count; i++)
		if (work->tokens[i].slots[slot])
			return bc_words_format("of the %s token", work->tokens[i].type);
	return bc_words_format("passphrase or key file");
}

static int choose_keys(struct takeover *work)
{
	struct bc_key_choice *choice = &work->choice;
	const char *path = choice->job->data->path;
	int err = bc_choose_keys(choice);

	for (size_t i = 0; !err && i < work->token_count; i++)
		bc_note("token %d (%s) is dropped", work->tokens[i].id, work->tokens[i].type);
	for (int slot = 0; !err && slot < BC_LUKS_SLOTS; slot++)
		if (crypt_keyslot_status(work->luks.context, slot) == CRYPT_SLOT_UNBOUND)
			bc_note("key slot %d (unbound, so not for this data) is dropped", slot);
	return err   ?:
		       bc_confirm_keys(
			       choice,
			       bc_words(
				       "this replaces the LUKS header of %s with ours, which cryptsetup cannot open",
				       path));
}

static int check_layout(const struct takeover *work)
{
	const struct bc_layout *layout = &work->layout;
	const char *path = work->choice.job->data->path;

	if (layout->delegate.what[0])
		return bc_fail(-EOPNOTSUPP,
			       "%s is %s, which our format cannot describe; copy its data to a "
			       "new volume",
			       path, layout->delegate.what);
	if (layout->offset < BC_BAND_PAIR)
		return bc_fail(-ENOSPC,
			       "the data of %s starts at %s, and our first two bands (header "
			       "copies) need 2 MiB; give it a detached header with {bcs_adopt()}",
			       path, bc_size_text(layout->offset).text);
	return 0;
}

static int plan_size(struct takeover *work)
{
	const struct bc_job *job = work->choice.job;
	const struct bc_device *data = job->data;
	struct bc_layout *layout = &work->layout;
	uint64_t size = layout->size, room;
	struct bc_file_system content;
	int err = bc_peek_file_system(layout, job->data, &content, NULL);

	/* With a cipher that only the kernel has, the content is unknown. */
	if (err && err != -EOPNOTSUPP)
		return err;
	work->length =
		data->is_block ? data->size : bc_job_file_length(job, &content, layout->offset);
	work->volume_size = data->is_block ? ROUND_DOWN(data->size, BC_BAND_SIZE) :
					     ROUND_UP(work->length, BC_BAND_SIZE) + BC_BAND_PAIR;
	if (data->is_block)
		work->length = work->volume_size - BC_BAND_PAIR;
	room = ROUND_DOWN(work->length - MIN(work->length, layout->offset), layout->sector_size);
	layout->size = MIN(size, room);
	if (!layout->size)
		return bc_fail(-ENODEV, "%s is too small to hold the bands (header copies) as well",
			       data->path);
	if (data->is_block)
		return bc_job_check_fit(job, &content, size, room);
	return bc_job_check_space(job, work->volume_size - MIN(work->volume_size, data->size));
}

static int plan(struct takeover *work)
{
	struct bc_key_choice *choice = &work->choice;
	struct bc_job *job = choice->job;
	int err = bc_luks_layout(&work->luks, job->data, &work->layout) ?: check_layout(work);

	work->token_count = bc_tokens_list(&work->luks, work->tokens);
	for (int slot = 0; slot < BC_LUKS_SLOTS; slot++)
		choice->used |= (uint64_t)work->luks.slots[slot] << slot;
	choice->askable = choice->used;
	work->plan = (struct bc_volume_plan){
		.kind = BC_KIND_ATTACHED,
		.uuid = work->layout.uuid,
		.label = work->luks.label,
		.layout = &work->layout,
		.conversion = { .operation = BC_TAKE_OVER,
				.step = BC_STEP_ANNOUNCED,
				.flags = BC_CONVERSION_TAIL_ONLY },
	};
	if (!err)
		err = take_key(choice, job->request->key, &work->own_slot);
	if (err)
		return err;
	choice->given = (uint64_t)1 << work->own_slot;
	return plan_size(work) ?: bc_volume_check_plan(&work->plan, work->volume_size);
}

/* As `cryptsetup luksHeaderBackup` would. */
static int back_up(struct takeover *work)
{
	struct bc_job *job = work->choice.job;
	uint64_t metadata, slots, size = MIN(work->layout.offset, LUKS1_HEADER_MAX);
	uint8_t *bytes = bc_device_buffer(BC_MIB);
	struct bc_device *file = NULL;
	int err = bytes ? bc_job_create_backup(job, work->luks.layout.type, &file) : -ENOMEM;

	if (work->luks.metadata && !crypt_get_metadata_size(work->luks.context, &metadata, &slots))
		size = MIN(work->layout.offset, 2 * metadata + slots);
	if (!err)
		err = bc_device_truncate(file, size);
	for (uint64_t at = 0; !err && at < size; at += BC_MIB)
		err = bc_device_read(job->data, bytes, MIN(BC_MIB, size - at), at) ?:
			      bc_device_write(file, bytes, MIN(BC_MIB, size - at), at);
	free(bytes);
	return bc_close_new_file(file, err ?: bc_device_flush(file));
}

/* One header with all the keys, since to change it while it has only two copies would risk both. */
static int write_tail(struct takeover *work)
{
	struct bc_job *job = work->choice.job;
	struct bc_new_key *more[BC_LUKS_SLOTS], **next = more;
	int err = bc_tail_note(job->data, BC_NOTE_MAKING, work->length, work->volume_size);

	for (int slot = 0; slot < BC_LUKS_SLOTS; slot++)
		if (slot != work->own_slot && work->choice.given >> slot & 1)
			*next++ = &work->keys[slot];
	*next = NULL;
	work->plan.more_keys = more;
	if (!err)
		err = bc_volume_create(&job->volume, job->data, &work->plan,
				       &work->keys[work->own_slot]);
	work->plan.more_keys = NULL;
	return err;
}

/* The first copy goes last, in one sector: cryptsetup would restore it from the second. */
static int remove_magic(const struct takeover *work)
{
	struct bc_device *data = work->choice.job->data;
	uint64_t sector = MAX(data->block_size, BC_SECTOR), second, slots;
	int err = 0;

	if (work->luks.metadata && !crypt_get_metadata_size(work->luks.context, &second, &slots))
		err = bc_fill_random(data, (struct bc_range){ second, sector }, NULL);
	return err ?: bc_fill_random(data, (struct bc_range){ 0, sector }, NULL);
}

static int finish(struct bc_job *job)
{
	struct bc_range old_header = { 0, job->volume->header.data_offset };
	int err = bc_volume_level(job->volume);

	job->changed = true;
	if (!err && bc_header_is_converting(&job->volume->header))
		err = bc_fill_random(job->data, old_header, "wiping the LUKS header") ?:
			      bc_volume_conclude(job->volume, job->data);
	if (err)
		return err;
	bc_job_warn_after_swap(job);
	return 0;
}

/* cryptsetup heeds none of our locks on a file, and the prompts may have taken a long time. */
static int check_unchanged(const struct takeover *work)
{
	struct bc_device *data = work->choice.job->data;
	uint8_t now[sizeof(work->first_bytes)];
	uint64_t size = data->size;
	int err = bc_device_check_kept(data) ?: bc_device_measure(data);

	if (!err)
		err = bc_device_read(data, now, sizeof(now), 0);
	if (!err && (data->size != size || memcmp(now, work->first_bytes, sizeof(now)) != 0))
		return bc_fail(-EBUSY, "%s was changed meanwhile; try again", data->path);
	return err;
}

static int start(struct takeover *work)
{
	struct bc_job *job = work->choice.job;
	int err = plan(work) ?: choose_keys(work) ?: bc_new_key_derive(&work->keys[work->own_slot]);

	if (!err)
		err = check_unchanged(work) ?: back_up(work) ?: bc_job_commence(job, 0);
	return err ?: write_tail(work) ?: remove_magic(work) ?: finish(job);
}

static int resume(struct bc_job *job)
{
	struct bc_signature signature;
	int err = bc_job_check_volume(job) ?: bc_signature_find(job->data, &signature);

	if (err || (!bc_header_is_converting(&job->volume->header) &&
		    !bc_volume_ended_in_part(job->volume)))
		return err;
	if (signature.type[0] && strcmp(signature.type, "crypto_LUKS") != 0 &&
	    !bc_forced(job->request))
		return bc_fail(
			-EEXIST,
			"%s now %s, so it may have been reused; give {BCS_FORCE} to write to it",
			job->data->path, bc_content_of(&signature).text);
	return bc_job_unlock(job, NULL) ?: finish(job);
}

static int take_over(struct takeover *work)
{
	struct bc_job *job = work->choice.job;
	struct bc_failure luks = { 0 };
	int err;

	/* For as long as LUKS is intact, cryptsetup may have changed it, so start from that. */
	if (bc_foreign_is_luks(job->data)) {
		luks = bc_failure_save(
			bc_device_read(job->data, work->first_bytes, sizeof(work->first_bytes), 0) ?:
				bc_luks_read(&work->luks, job->data));
		if (!luks.err)
			return start(work);
	}
	err = bc_job_read(job);
	if (luks.err && (err || job->volume->header.conversion.operation != BC_TAKE_OVER))
		return bc_failure_restore(&luks);
	if (err && bc_failed_as(BCS_NOT_A_VOLUME))
		return bc_fail_as(BCS_NOT_A_VOLUME,
				  "%s is not LUKS: it %s; for cleartext, use {bcs_encrypt()}",
				  job->data->path, bc_content_find(job->data).text);
	return err ?: resume(job);
}

int bc_job_take_over(struct bc_job *job, const struct bcs_enrol_params *enrol)
{
	struct takeover *work = calloc(1, sizeof(*work));
	struct bcs_key asking = { 0 };
	int err;

	if (!work)
		return bc_fail_memory();
	work->choice =
		(struct bc_key_choice){ .job = job, .describe = describe_slot, .take = take_key };
	err = bc_take_enrolment(&work->enrolment, enrol, &asking, false) ?: take_over(work);
	for (size_t i = 0; i < BC_LUKS_SLOTS; i++)
		bc_secret_free(work->keys[i].credential);
	bc_enrolment_release(&work->enrolment, err);
	bc_layout_clear(&work->layout);
	bc_luks_release(&work->luks);
	free(work);
	return err;
}
