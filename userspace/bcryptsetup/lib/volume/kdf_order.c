// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What the bands claim before any is authenticated: profiles and challenges. Anyone can forge a
 * band, so what most bands agree on comes first, and the rest gets a limited amount of work.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/volume/internal.h"

/* The least allowed for doubtful profiles: a key of the default cost, made on a fast machine. */
#define DOUBTFUL_WORK ((uint64_t)1 << 23)
#define DOUBTFUL_MEMORY_KIB ((uint32_t)1 << 20)
/* Where the owner has chosen high costs, the allowance is this many times theirs. */
#define DOUBTFUL_WORK_FACTOR 2
#define LANE_WORK 256
/* A change that is cut short leaves no more than the old one and the new. */
#define CHALLENGES_MAX 2

static unsigned int challenge_holders(const struct bc_volume *volume, const uint8_t *challenge)
{
	unsigned int holders = 0;

	bc_for_each_band(band, volume)
		holders += bc_band_has_keys(band) &&
			   !memcmp(band->header.challenge, challenge, BC_CHALLENGE_SIZE);
	return holders;
}

unsigned int bc_volume_challenges(const struct bc_volume *volume,
				  const uint8_t *challenges[BC_EXAMINED_MAX])
{
	unsigned int count = 0;

	for (unsigned int holders = volume->band_count; holders; holders--) {
		bc_for_each_band(band, volume) {
			const uint8_t *challenge = band->header.challenge;
			bool wanted = challenge_holders(volume, challenge) == holders;

			for (unsigned int i = 0; i < count; i++)
				wanted &= memcmp(challenges[i], challenge, BC_CHALLENGE_SIZE) != 0;
			if (wanted)
				challenges[count++] = challenge;
		}
	}
	if (count <= CHALLENGES_MAX || volume->access.force)
		return count;
	bc_warn("%s: its bands hold %u different challenges, of which only %d are tried; "
		"{bcs_repair(BCS_FORCE)} tries all",
		volume->device->path, count, CHALLENGES_MAX);
	return CHALLENGES_MAX;
}

static void add_votes(struct bc_profile_list *ranked, const struct bc_profile *profiles)
{
	for (size_t i = 0; i < BC_PROFILES; i++) {
		bool repeated = false;
		size_t at = 0;

		/* A band that lists a profile many times still has one vote. */
		for (size_t j = 0; j < i; j++)
			repeated |= !memcmp(&profiles[j], &profiles[i], sizeof(*profiles));
		if (repeated || !profiles[i].algorithm)
			continue;
		while (at < ranked->count &&
		       memcmp(&ranked->list[at].profile, &profiles[i], sizeof(*profiles)) != 0)
			at++;
		if (at == ranked->count)
			ranked->list[ranked->count++] =
				(struct bc_ranked_profile){ profiles[i], 0 };
		ranked->list[at].holders++;
	}
}

/* Each pass of Argon2id starts threads for each lane, however little memory that lane has. */
static uint64_t work_of(const struct bc_profile *profile)
{
	return MAX(bc_kdf_work(profile),
		   (uint64_t)profile->iterations * profile->lanes * LANE_WORK);
}

static int by_promise(const void *one, const void *other)
{
	const struct bc_ranked_profile *a = one, *b = other;

	if (a->holders != b->holders)
		return a->holders > b->holders ? -1 : 1;
	return (work_of(&a->profile) > work_of(&b->profile)) -
	       (work_of(&a->profile) < work_of(&b->profile));
}

/* The fields of a later KDF mean nothing to us, and it is refused at no cost. */
static bool is_computable(const struct bc_profile *profile)
{
	return profile->algorithm == BC_KDF_PBKDF2 || profile->algorithm == BC_KDF_ARGON2ID;
}

/* A change that is cut short half way leaves two bands on each side. */
static bool is_doubtful(unsigned int holders, unsigned int voters)
{
	return 2 * holders < voters || (holders == 1 && voters > 1);
}

static void limit_doubtful(struct bc_profile_list *ranked, unsigned int voters)
{
	uint32_t memory_kib = DOUBTFUL_MEMORY_KIB;
	uint64_t allowance = 0;
	size_t kept = 0;

	for (; kept < ranked->count && !is_doubtful(ranked->list[kept].holders, voters); kept++) {
		const struct bc_profile *profile = &ranked->list[kept].profile;

		if (is_computable(profile)) {
			allowance += DOUBTFUL_WORK_FACTOR * work_of(profile);
			memory_kib = MAX(memory_kib, profile->memory_kib);
		}
	}
	allowance = MAX(allowance, DOUBTFUL_WORK);
	for (size_t i = kept; i < ranked->count; i++) {
		const struct bc_profile *profile = &ranked->list[i].profile;

		if (is_computable(profile)) {
			if (work_of(profile) > allowance || profile->memory_kib > memory_kib)
				continue;
			allowance -= work_of(profile);
		}
		ranked->list[kept++] = ranked->list[i];
	}
	ranked->incomplete = kept < ranked->count;
	ranked->count = kept;
}

void bc_volume_rank_profiles(const struct bc_volume *volume, struct bc_profile_list *profiles)
{
	unsigned int voters = 0;

	profiles->count = 0;
	profiles->incomplete = false;
	bc_for_each_band(band, volume) {
		if (bc_band_has_keys(band)) {
			add_votes(profiles, band->header.profiles);
			voters++;
		}
	}
	qsort(profiles->list, profiles->count, sizeof(*profiles->list), by_promise);
	if (!volume->access.force)
		limit_doubtful(profiles, voters);
}
