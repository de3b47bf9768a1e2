// SPDX-License-Identifier: GPL-2.0-or-later
/* Writing the four bands so that a cut at any moment leaves the old state or the new. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "lib/volume/create.h"
#include "lib/volume/internal.h"

/* What losing a band would cost. The cheapest is written first. */
enum worth {
	WORTHLESS,
	REMAINS,
	SOLE_LOCK,
	DECIDING,
	GOOD,
	WORTHS
};

struct target {
	uint64_t offset;
	const struct bc_band *old; /* NULL if it was not examined */
	unsigned int band;
	enum worth worth;
};

struct failures {
	unsigned int count;
	char bands[64]; /* "band 1, band 3" */
	struct bc_failure first;
	bool keys_remain;
};

/* With @old, only the runs of sectors that differ from it. */
static int write_part(struct bc_device *device, uint64_t offset, const uint8_t *bytes, size_t size,
		      const uint8_t *old)
{
	int err = 0;

	for (size_t start = 0, end; !err && start < size; start = end + BC_SECTOR) {
		for (end = start; end < size; end += BC_SECTOR)
			if (old && !memcmp(old + end, bytes + end, BC_SECTOR))
				break;
		if (end > start)
			err = bc_device_write(device, bytes + start, end - start, offset + start);
	}
	return err;
}

int bc_band_write(struct bc_device *device, const struct bc_band_image *image)
{
	struct bc_range spare = { image->offset + BC_BAND_USED, BC_SPARE_SIZE };
	int err;

	bc_debug("%s: writing the band at byte %ju", device->path, (uintmax_t)image->offset);
	err = write_part(device, image->offset + BC_HEADER_SIZE, image->locks, BC_LOCK_FIELD_SIZE,
			 image->old ? image->old + BC_HEADER_SIZE : NULL);
	if (!err)
		err = image->spare ? bc_fill_random(device, spare, NULL) : bc_device_flush(device);
	/*
	 * A header takes effect as soon as it is on the disk, so it goes after the lock sectors
	 * that it lists.
	 */
	if (!err)
		err = write_part(device, image->offset, image->header, BC_HEADER_SIZE, image->old);
	return err ?: bc_device_flush(device);
}

static bool is_moving(const struct bc_volume *volume)
{
	return volume->reference && !volume->header.backup &&
	       volume->reference->header.volume_size != volume->header.volume_size;
}

static unsigned int copies_of(const struct bc_volume *volume, unsigned int position)
{
	unsigned int copies = 0;

	bc_for_each_band(band, volume)
		copies += band->offset != BC_NOWHERE &&
			  !memcmp(bc_band_lock(band, position), bc_volume_lock(volume, position),
				  BC_LOCK_USED);
	return copies;
}

static enum worth worth_of(const struct bc_volume *volume, const struct bc_band *band)
{
	enum worth worth;

	if (!band || !volume->reference)
		return WORTHLESS;
	if (bc_volume_is_good(volume, band))
		return GOOD;
	if (bc_band_counts(band) && bc_header_same(band->bytes, volume->reference->bytes))
		return DECIDING;
	worth = band->class == BC_HEADER_ABSENT ? WORTHLESS : REMAINS;
	for (unsigned int position = 0; position < BC_LOCKS; position++)
		if (!memcmp(bc_band_lock(band, position), bc_volume_lock(volume, position),
			    BC_LOCK_USED))
			worth = MAX(worth, copies_of(volume, position) == 1 ? SOLE_LOCK : REMAINS);
	return worth;
}

/* Whether this band alone shows one side of a conflict, such as that a key was removed. */
static bool is_sole_side(const struct bc_volume *volume, const struct bc_band *band)
{
	unsigned int copies = 0;

	if (!volume->conflict || !band || !band->authentic ||
	    band->header.sequence != volume->reference->header.sequence)
		return false;
	bc_for_each_band(other, volume)
		copies += other->offset != BC_NOWHERE && other->authentic &&
			  bc_header_same(other->bytes, band->bytes);
	return copies == 1;
}

/* When the tail moves, the two bands that point to it come before it. */
static unsigned int rank_of(const struct bc_volume *volume, const struct target *target)
{
	bool last = (is_moving(volume) && target->band >= 2) || is_sole_side(volume, target->old);

	return (last ? WORTHS : 0) + target->worth;
}

/* Returns how many there are. */
static unsigned int order_targets(const struct bc_volume *volume, struct target targets[BC_BANDS])
{
	unsigned int count = 0;

	for (unsigned int i = bc_first_band(&volume->header); i < BC_BANDS; i++) {
		struct target target = { .offset = bc_band_offset(&volume->header, i), .band = i };
		unsigned int at = count++;

		target.old = bc_volume_band_at(volume, target.offset);
		target.worth = worth_of(volume, target.old);
		for (; at && rank_of(volume, &targets[at - 1]) > rank_of(volume, &target); at--)
			targets[at] = targets[at - 1];
		targets[at] = target;
	}
	return count;
}

/* Whether the band, if left as it is, may hold a lock that the new header does not list. */
static bool may_keep_keys(const struct bc_volume *volume, const struct target *target)
{
	const struct bc_band *old = target->old, *reference = volume->reference;

	if (!old || !reference || !bc_is_band_offset(&reference->header, old->offset))
		return false;
	if (memcmp(reference->header.lock_digests, volume->header.lock_digests,
		   sizeof(volume->header.lock_digests)) != 0)
		return true;
	return old->class != BC_HEADER_ABSENT &&
	       memcmp(old->bytes + BC_HEADER_SIZE, volume->locks, BC_LOCK_FIELD_SIZE) != 0;
}

static void note_failure(struct failures *failures, const struct bc_volume *volume,
			 const struct target *target, int err)
{
	size_t used = strlen(failures->bands);

	if (!failures->count++)
		failures->first = bc_failure_save(err);
	failures->keys_remain |= may_keep_keys(volume, target);
	snprintf(failures->bands + used, sizeof(failures->bands) - used, "%sband %u",
		 used ? ", " : "", target->band);
}

static int report(const struct failures *failures, const struct bc_volume *volume,
		  unsigned int written, enum bc_commit mode)
{
	bool no_space = failures->first.err == -ENOSPC || failures->first.err == -EDQUOT;
	const char *remedy = no_space ? "free some space" : "fix the device";
	bool again = mode == BC_COMMIT_REGARDLESS || is_moving(volume) || !written ||
		     volume->access.converting;

	if (!failures->count)
		return 0;
	if (mode != BC_COMMIT_ANY || !written)
		return bc_fail(-EIO, "%s; %s could not be written%s; %s and %s",
			       failures->first.message, failures->bands,
			       failures->keys_remain ? ", and may still hold the earlier keys" : "",
			       remedy, bc_words_of(again ? "try again" : "run {bcs_repair()}"));
	bc_warn("%s; %s could not be written; %s and run {bcs_repair()}", failures->first.message,
		failures->bands, remedy);
	return 0;
}

/* Whether no band still to be written could stand in for @target. */
static bool is_last_resort(const struct target *target, const struct target *end)
{
	for (const struct target *later = target + 1; later < end; later++)
		if (later->worth >= target->worth)
			return false;
	return target->worth >= DECIDING;
}

/* A conversion's records stay for as long as it runs, and no longer. */
static bool renews_spare(const struct bc_volume *volume, const struct bc_band *old)
{
	return !bc_header_is_converting(&volume->header) &&
	       (!old || !old->whole || bc_header_is_converting(&old->header));
}

static int write_target(const struct bc_volume *volume, const struct target *target,
			uint8_t *header, bool patch)
{
	const struct bc_band *old = target->old;
	struct bc_band_image image = {
		.offset = target->offset,
		.header = header,
		.locks = volume->locks,
		.old = patch && old && !old->unreadable ? old->bytes : NULL,
		.spare = renews_spare(volume, old),
	};

	bc_header_place(header, target->offset, volume->header.backup);
	return bc_band_write(volume->device, &image);
}

int bc_volume_write_bands(struct bc_volume *volume, uint8_t *header, bool skip_good,
			  enum bc_commit mode)
{
	struct target targets[BC_BANDS], *end = targets + order_targets(volume, targets);
	bool careful = mode != BC_COMMIT_REGARDLESS, any_good = false;
	struct failures failures = { 0 };
	unsigned int written = 0;

	for (const struct target *target = targets; target < end; target++)
		any_good |= target->worth == GOOD;
	for (const struct target *target = targets; target < end; target++) {
		bool unannounced = is_moving(volume) && target->band >= 2;
		bool spared = careful && failures.count &&
			      (unannounced || (!written && is_last_resort(target, end)));
		/* With no whole band to fall back on, a torn write must hit only what is bad. */
		bool patch = careful && !any_good && !written;
		int err;

		if (skip_good && target->worth == GOOD)
			continue;
		err = spared ? -ECANCELED : write_target(volume, target, header, patch);
		if (err)
			note_failure(&failures, volume, target, err);
		else
			written++;
	}
	return report(&failures, volume, written, mode);
}
