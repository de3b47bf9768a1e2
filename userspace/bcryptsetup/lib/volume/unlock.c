// SPDX-License-Identifier: GPL-2.0-or-later
/* From a secret to the authentic, current header: step 3 of format-spec/reading.md. */
#include <string.h>

#include "base/text.h"
#include "lib/volume/internal.h"

/* Near misses, from the least telling to the most. */
enum miss {
	MISS_NONE,
	MISS_OTHER_SLOT,
	MISS_BAD_MAC,
	MISS_REMOVED,
	MISS_DESTROYED
};

struct attempt {
	struct bc_volume *volume;
	int slot;
	struct bc_profile_list profiles;
	enum miss miss;
	struct bc_failure skipped; /* why a profile could not be computed, if one could not */
};

int bc_volume_check_keyed(const struct bc_volume *volume)
{
	bool swap = true;

	bc_for_each_band(band, volume) {
		if (!bc_band_counts(band))
			continue;
		if (!bc_header_is_keyless(&band->header))
			return bc_volume_check_not_ended(volume);
		swap &= band->header.kind == BC_KIND_SWAP;
	}
	if (swap)
		return bc_fail_as(BCS_KEYLESS,
				  "%s is swap under a random key, and stores none; use "
				  "{bcs_swap()}",
				  volume->device->path);
	return bc_fail_as(BCS_ERASED, "%s was erased; only a header backup can open it",
			  volume->device->path);
}

int bc_volume_authenticate(struct bc_volume *volume)
{
	int count = 0;

	bc_for_each_band(band, volume) {
		int holds = band->ours ? bc_master_verify(&volume->keys->master, &band->header,
							  band->bytes) :
					 0;

		if (holds < 0)
			return holds;
		band->authentic = holds;
		count += holds;
	}
	return count;
}

/* Makes @band's header the volume's, and looks the caller's lock up in it. */
static int adopt(struct bc_volume *volume, const struct bc_band *band)
{
	struct bc_volume_keys *keys = volume->keys;
	int err;

	if (band->class == BC_HEADER_UNSUPPORTED)
		return bc_fail_unknown_feature(volume);
	err = bc_master_unseal(&keys->master, &band->header, &keys->sealed);
	if (err == -EBADMSG)
		return bc_fail_as(BCS_INVALID_SEAL,
				  "%s: the sealed part of the header is invalid: %s; use "
				  "{bcs_restore(BCS_FORCE)} with a backup",
				  volume->device->path, bc_error_message());
	if (err)
		return err;
	bc_volume_refer_to(volume, band);
	keys->slot = bc_slot_listing(&keys->sealed, keys->position, keys->lock);
	return 0;
}

/* Some band is authentic. */
static int decide(struct bc_volume *volume)
{
	const struct bc_band *best = NULL;
	int err = 0;

	bc_for_each_band(band, volume) {
		if (!band->authentic || (best && band->header.sequence < best->header.sequence))
			continue;
		if (!best || band->header.sequence > best->header.sequence) {
			best = band;
			volume->conflict = false;
		}
		volume->conflict |= !bc_header_same(band->bytes, best->bytes);
	}
	if (!best || (volume->conflict && !volume->access.repair))
		return bc_fail_as(BCS_CONFLICT,
				  "%s: its bands hold two different changes; run "
				  "{bcs_repair()}",
				  volume->device->path);
	/* In a conflict, prefer a side that lists the caller's lock. */
	volume->keys->slot = -1;
	bc_for_each_band(band, volume)
		if (!err && volume->keys->slot < 0 && band->authentic &&
		    band->header.sequence == best->header.sequence)
			err = adopt(volume, band);
	return err;
}

int bc_volume_reload(struct bc_volume *volume)
{
	int authentic = bc_volume_survey(volume) ?: bc_volume_require_header(volume);

	if (authentic < 0 || !volume->keys)
		return authentic;
	authentic = bc_volume_authenticate(volume);
	if (!authentic)
		return bc_fail(-EBUSY, "%s was erased or replaced meanwhile; look at it again",
			       volume->device->path);
	if (authentic < 0)
		return authentic;
	return bc_volume_check_not_ended(volume) ?: decide(volume);
}

/* The master key has just come out of a lock. 1 if that unlocks the volume. */
static int judge(struct attempt *attempt)
{
	struct bc_volume *volume = attempt->volume;
	int authentic = bc_volume_authenticate(volume);
	int superseded = authentic > 0 ? bc_volume_is_superseded(volume, &volume->keys->lock_key) :
					 authentic;
	int err = authentic > 0 && !superseded ? decide(volume) : MIN(superseded, 0);
	enum miss miss;

	if (err)
		return err;
	if (!authentic)
		miss = MISS_BAD_MAC;
	else if (superseded || volume->keys->slot < 0)
		miss = MISS_REMOVED;
	else if (volume->header.state == BC_STATE_DESTROYED)
		miss = MISS_DESTROYED;
	else if (attempt->slot != BC_ANY_SLOT && attempt->slot != volume->keys->slot)
		miss = MISS_OTHER_SLOT;
	else
		return 1;
	attempt->miss = MAX(attempt->miss, miss);
	return 0;
}

static int try_locks(struct attempt *attempt, const struct bc_lock_key *key)
{
	struct bc_volume *volume = attempt->volume;
	struct bc_volume_keys *keys = volume->keys;

	keys->lock_key = *key;
	for (unsigned int step = 0; step < BC_LOCKS; step++) {
		keys->position = (key->start + step) % BC_LOCKS;
		bc_for_each_band(band, volume) {
			const uint8_t *lock = bc_band_lock(band, keys->position);
			int result;

			/* The bands are mostly alike, and a carried lock is slow to try. */
			if (band != volume->bands[0] &&
			    !memcmp(keys->lock, lock, sizeof(keys->lock)))
				continue;
			memcpy(keys->lock, lock, sizeof(keys->lock));
			result = bc_volume_open_lock(volume, lock, keys->position, key,
						     keys->master.key);
			if (result > 0)
				result = judge(attempt);
			if (result)
				return result;
		}
	}
	return 0;
}

static int try_profile(struct attempt *attempt, struct bc_credential *credential,
		       unsigned int candidate, const struct bc_profile *profile)
{
	const struct bc_lock_key *key;
	int err;

	if (credential->only_profile.algorithm &&
	    memcmp(profile, &credential->only_profile, sizeof(*profile)) != 0)
		return 0;
	err = bc_credential_derive(credential, candidate, profile, &key);
	if (!err)
		return try_locks(attempt, key);
	attempt->skipped = bc_failure_save(err);
	return 0;
}

static int search(struct attempt *attempt, struct bc_credential *credential)
{
	const struct bc_ranked_profile *ranked = attempt->profiles.list;
	size_t end, count = attempt->profiles.count;
	int result = 0;

	/*
	 * Try every candidate with the KDF profiles that most bands list, before any doubtful
	 * profile.
	 */
	for (size_t start = 0; !result && start < count; start = end) {
		for (end = start; end < count && ranked[end].holders == ranked[start].holders;)
			end++;
		for (unsigned int candidate = 0; candidate < credential->count; candidate++)
			for (size_t i = start; !result && i < end; i++)
				result = try_profile(attempt, credential, candidate,
						     &ranked[i].profile);
	}
	return result;
}

static bool a_lock_is_lost(const struct bc_volume *volume)
{
	for (unsigned int position = 0; position < BC_LOCKS; position++)
		if (!bc_volume_intact_lock(volume, position))
			return true;
	return false;
}

static int explain(const struct attempt *attempt, const struct bc_credential *credential)
{
	const char *path = attempt->volume->device->path;

	switch (attempt->miss) {
	case MISS_DESTROYED:
		return bc_fail_as(BCS_DESTROYED,
				  "%s: this volume was destroyed; only a header backup can open it",
				  path);
	case MISS_REMOVED:
		return bc_fail_as(BCS_REMOVED_KEY,
				  "%s: that key was removed; use another, and run "
				  "{bcs_repair()}",
				  path);
	case MISS_BAD_MAC:
		return bc_fail_as(BCS_BAD_MAC,
				  "%s: the header was tampered with, and fails authentication; use "
				  "{bcs_restore(BCS_FORCE)} with a backup",
				  path);
	case MISS_OTHER_SLOT:
		return bc_fail_as(BCS_WRONG_SECRET,
				  "%s: that is not the key in slot %d; see {bcs_list_keys()}", path,
				  attempt->slot);
	default:
		break;
	}
	if (credential->mistyped_recovery_key)
		return bc_fail_as(BCS_MISTYPED_RECOVERY_KEY,
				  "%s: the recovery key has a typo; compare it with the original",
				  path);
	if (attempt->skipped.err)
		return bc_fail(attempt->skipped.err, "%s: %s", path, attempt->skipped.message);
	if (attempt->profiles.incomplete)
		return bc_fail_as(BCS_WRONG_SECRET,
				  "%s: wrong passphrase or key, unless it needs a very costly KDF "
				  "that only some bands list, and that may be forged; try again, "
				  "or let {bcs_repair(BCS_FORCE)} try that KDF too",
				  path);
	if (a_lock_is_lost(attempt->volume))
		return bc_fail_as(
			BCS_DAMAGED_LOCK, "%s: no lock opens, and one is damaged in every band; %s",
			path,
			bc_words_of(attempt->volume->access.repair ?
					    "use another key, or {bcs_restore()} with a backup" :
					    "run {bcs_repair()}"));
	return bc_fail_as(BCS_WRONG_SECRET, "%s: wrong passphrase or key; check it and try again",
			  path);
}

int bc_volume_unlock(struct bc_volume *volume, struct bc_credential *credential, int slot)
{
	struct attempt attempt = { .volume = volume, .slot = slot };
	const struct bc_band *reference = volume->reference;
	int result = bc_volume_check_keyed(volume);

	if (result)
		return result;
	bc_volume_rank_profiles(volume, &attempt.profiles);
	bc_secret_free(volume->keys);
	volume->keys = bc_secret_alloc(sizeof(*volume->keys));
	result = volume->keys ? search(&attempt, credential) : -ENOMEM;
	if (result > 0)
		return 0;
	bc_secret_free(volume->keys);
	volume->keys = NULL;
	bc_volume_refer_to(volume, reference);
	return result ?: explain(&attempt, credential);
}
