// SPDX-License-Identifier: GPL-2.0-or-later
/* Giving a volume of ours a LUKS2 header in the place of its own. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "lib/convert/peek.h"
#include "lib/convert/tail.h"
#include "lib/foreign/detect_luks.h"
#include "lib/foreign/to_luks.h"
#include "lib/ops/convert/key_choice.h"
#include "lib/ops/unlock.h"
#include "lib/volume/backup.h"
#include "lib/volume/conversion.h"

#define HEADER_MAX (16 * BC_MIB) /* cryptsetup's default */

struct handover {
	struct bc_key_choice choice; /* first, for its callbacks */
	struct bc_secret secrets[BC_SLOTS];
	struct bc_layout layout;
	struct bc_luks_plan plan;
	struct bc_device *image;
};

/* LUKS takes one string of bytes, and derives nothing else from it. */
static bool can_cross(const struct bc_slot *slot)
{
	return slot->kind == BC_KEY_PASSPHRASE || slot->kind == BC_KEY_RECOVERY;
}

/* Moves *@secret in, if the key can cross. */
static bool keep(struct handover *work, const struct bc_volume *unlocked, struct bc_secret *secret)
{
	int slot = unlocked->keys->slot;

	if (!secret->size || !can_cross(&unlocked->keys->sealed.slots[slot]))
		return false;
	if (unlocked->keys->sealed.slots[slot].kind == BC_KEY_RECOVERY)
		bc_warn("LUKS takes the recovery key in slot %d only exactly as it was given now",
			slot);
	bc_secret_clear(&work->secrets[slot]);
	work->secrets[slot] = *secret;
	*secret = (struct bc_secret){ 0 };
	return true;
}

static int take_key(struct bc_key_choice *choice, struct bcs_key *key, int *slot)
{
	struct bc_secret secret = { 0 };
	struct bc_volume *copy;
	int err = bc_choice_unlock(choice, key, &copy, &secret);

	if (!err)
		*slot = copy->keys->slot;
	if (!err && !keep((struct handover *)choice, copy, &secret))
		err = bc_fail(-EINVAL,
			      "LUKS has no key like that in slot %d (%s); let it go with {drop} %d",
			      *slot, choice->describe(choice, *slot).text, *slot);
	bc_secret_clear(&secret);
	bc_volume_free(copy);
	return err;
}

/* Each keeps its number where LUKS has that slot. */
static int place_keys(struct handover *work)
{
	unsigned int capacity = bc_to_luks_capacity(&work->layout, work->plan.size);
	unsigned int count = (unsigned int)__builtin_popcountll(work->choice.given), spare = 0;
	struct bc_secret *places = work->plan.passphrases;

	if (!count || count > capacity)
		return bc_fail(-EINVAL,
			       "the LUKS2 header of %s takes 1 to %u passphrases or key files, and "
			       "%u were given; see {more_keys} and {drop}",
			       work->choice.job->data->path, capacity, count);
	for (unsigned int slot = 0; slot < BC_SLOTS; slot++) {
		while (spare < BC_LUKS_SLOTS - 1 && places[spare].size)
			spare++;
		if (work->choice.given >> slot & 1)
			places[slot < BC_LUKS_SLOTS ? slot : spare] = work->secrets[slot];
	}
	return 0;
}

static int choose_keys(struct handover *work, struct bc_secret *own)
{
	struct bc_key_choice *choice = &work->choice;
	const struct bc_volume *volume = choice->job->volume;
	int err;

	choice->used = bc_choice_used_slots(volume);
	for (int slot = 0; slot < BC_SLOTS; slot++)
		choice->askable |= (uint64_t)can_cross(&volume->keys->sealed.slots[slot]) << slot;
	choice->given = (uint64_t)keep(work, volume, own) << volume->keys->slot;
	err = bc_choose_keys(choice) ?: place_keys(work);
	return err   ?:
		       bc_confirm_keys(choice,
				       bc_words("this replaces the header of %s with a LUKS2 one",
						choice->job->data->path));
}

static int plan(struct handover *work)
{
	const struct bc_job *job = work->choice.job;
	const struct bc_layout *layout = &work->layout;
	const char *label = job->volume->header.label, *path = job->data->path;

	work->plan.layout = layout;
	work->plan.size = ROUND_DOWN(MIN(layout->offset, HEADER_MAX), 4096);
	work->plan.to_the_end = true;
	work->plan.label = strlen(label) > BC_LUKS_LABEL_MAX ? NULL : label;
	if (!work->plan.label)
		bc_warn("the label of %s is too long for LUKS2, and is left out", path);
	/* cryptsetup before 2.7 maps to the device's end, whatever the header says. */
	if (job->data->is_block && (job->data->size - layout->offset) % layout->sector_size)
		return bc_fail(-EOPNOTSUPP,
			       "cryptsetup would not open %s, which does not end with a whole "
			       "%u-byte sector; make the partition a whole number of MiB",
			       path, layout->sector_size);
	return bc_to_luks_check(layout, path);
}

static int back_up(struct bc_job *job)
{
	struct bc_device *file = NULL;
	int err =
		bc_job_create_backup(job, "bcrypt", &file) ?: bc_volume_back_up(job->volume, file);

	return bc_close_new_file(file, err);
}

/* All but the two sectors with the magic, and then those, so that no reader sees half a header. */
static int write_header(const struct handover *work)
{
	struct bc_device *data = work->choice.job->data;
	size_t size = work->plan.size, sector = MAX(data->block_size, BC_SECTOR);
	uint8_t *bytes = bc_device_buffer(size);
	int err = bytes ? bc_device_read(work->image, bytes, size, 0) : -ENOMEM;

	for (size_t at = 0; !err && at <= BC_LUKS_COPY_SIZE; at += BC_LUKS_COPY_SIZE) {
		memset(bytes + at, 0, sector);
		err = bc_device_write(data, bytes + at, sector, at);
	}
	if (!err)
		err = bc_device_flush(data)			    ?:
			      bc_device_write(data, bytes, size, 0) ?:
								      bc_device_flush(data);
	for (size_t at = 0; !err && at <= BC_LUKS_COPY_SIZE; at += BC_LUKS_COPY_SIZE)
		err = bc_device_read(work->image, bytes, sector, at) ?:
			      bc_device_write(data, bytes, sector, at);
	free(bytes);
	return err ?: bc_device_flush(data);
}

static int swap(struct handover *work)
{
	struct bc_job *job = work->choice.job;
	struct bc_volume *volume = job->volume;
	/* The slow step, which can fail, comes before anything is overwritten. */
	int err = bc_device_open_memory(&work->image, "bcrypt-luks2", 0) ?:
			  bc_to_luks_write(work->image, &work->plan);

	if (!err && !bc_header_is_converting(&volume->header)) {
		err = back_up(job) ?: bc_job_commence(job, 0) ?: bc_job_move_tail_to_end(job);
		if (!err)
			err = bc_volume_announce(
				volume, &(struct bc_conversion){ .operation = BC_HAND_OVER });
	}
	if (!err)
		err = bc_first_band(&volume->header) ?
			      bc_volume_level(volume) :
			      bc_volume_step_to(volume, BC_STEP_ANNOUNCED, true, NULL);
	return err ?: write_header(work);
}

static bool has_both_magics(struct bc_device *data)
{
	uint8_t first[BC_SECTOR], second[BC_SECTOR];

	return !bc_device_read(data, first, sizeof(first), 0) &&
	       !bc_device_read(data, second, sizeof(second), BC_LUKS_COPY_SIZE) &&
	       !memcmp(first, "LUKS\xba\xbe", 6) && !memcmp(second, "SKUL\xba\xbe", 6);
}

/* cryptsetup has been able to open it, and maps our tail bands as data too. */
static int check_tail_unused(const struct handover *work)
{
	const struct bc_job *job = work->choice.job;
	struct bc_file_system content;
	int err = bc_peek_file_system(&work->layout, job->data, &content, NULL);

	if (!err && content.size > work->layout.size)
		return bc_fail(
			-EEXIST,
			"%s is LUKS2 by now, and its %s has grown over our last bands; leave it as it is",
			job->data->path, content.signature.type);
	return err == -EOPNOTSUPP ? 0 : err;
}

static int convert(struct handover *work, bool is_luks)
{
	struct bc_job *job = work->choice.job;
	const struct bc_header *header = &job->volume->header;
	struct bc_secret own = { 0 };
	int err = bc_job_check_volume(job) ?: bc_job_unlock(job, &own);

	if (!err)
		err = bc_volume_describe(job->volume, &work->layout);
	if (!err && !is_luks)
		err = bc_volume_check_data_writable(job->volume, job->data);
	if (!err && is_luks && has_both_magics(job->data))
		err = check_tail_unused(work);
	else if (!err)
		err = plan(work) ?: choose_keys(work, &own) ?: swap(work);
	bc_secret_clear(&own);
	return err			       ?:
		       bc_job_commence(job, 0) ?:
		       bc_tail_remove(job->data, bc_data_end(header), header->volume_size);
}

/* Nothing of ours is left on it. */
static int check_is_luks2(const struct bc_job *job)
{
	struct bc_luks luks;
	int err = bc_luks_read(&luks, job->data);

	if (!err && !luks.metadata)
		err = bc_fail(-ENODEV, "%s is LUKS1; use `cryptsetup convert --type luks2`",
			      job->data->path);
	bc_luks_release(&luks);
	return err;
}

/* Only the LUKS header is left to show what the volume holds. */
static int find_reach(struct bc_job *job, uint64_t *end)
{
	struct bc_source source = { .request = job->request };
	struct bc_file_system content = { 0 };
	int err = bc_source_unlock(&source) ?:
			  bc_peek_file_system(&source.layout, job->data, &content, NULL);

	*end = content.size ? source.layout.offset + content.size : 0;
	bc_source_release(&source);
	return err == -EOPNOTSUPP ? 0 : err;
}

static int hand_over(struct handover *work)
{
	struct bc_job *job = work->choice.job;
	bool is_luks = bc_foreign_is_luks(job->data);
	int result = is_luks ? bc_job_finish_removal(job, find_reach) : 0;

	if (result)
		return MIN(result, 0);
	result = bc_job_read(job);
	if (!is_luks || (!result && job->volume->header.conversion.operation == BC_HAND_OVER))
		return result ?: convert(work, is_luks);
	bc_volume_free(job->volume);
	job->volume = NULL;
	return check_is_luks2(job);
}

int bc_job_hand_over(struct bc_job *job, const struct bcs_enrol_params *enrol)
{
	struct handover work = {
		.choice = { .job = job, .describe = bc_choice_describe_slot, .take = take_key }
	};
	struct bcs_enrol_params params;
	int err = bc_params_take(&params, enrol);

	if (!err && params.pbkdf && !bc_text_is_choice("pbkdf2|argon2id", params.pbkdf))
		err = bc_fail(-EINVAL, "{pbkdf} takes pbkdf2 or argon2id, not \"%s\"",
			      params.pbkdf);
	if (!err) {
		work.plan.kdf = bc_to_luks_kdf(&params);
		err = hand_over(&work);
	}
	if (!err && job->changed)
		bc_job_warn_after_swap(job);
	for (size_t i = 0; i < BC_SLOTS; i++)
		bc_secret_clear(&work.secrets[i]);
	bc_device_close(work.image);
	bc_layout_clear(&work.layout);
	return err;
}
