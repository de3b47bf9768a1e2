// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/crypto/share_pool.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "lib/crypto/key_search.h"

/* A whole set, and as many strays. */
#define ENTRIES_MAX (2 * BC_SHARES_MAX)
/* The choices of shares that are interpolated, and how many of their secrets are tried. */
#define CHOICES_MAX 512
#define TRIES_MIN 32

enum fault {
	SOUND,
	MISTYPED,
	NO_SHARE,
	RECOVERY_KEY,
	OTHER_VOLUME,
	REPEATED,
	/* These two may yet be the good ones. */
	OTHER_SET,
	SAME_NUMBER,
	/* These two are known only once the key is. */
	UNUSED_SET,
	ALTERED,
};

static const struct {
	enum bcs_status result;
	const char *cause, *advice;
} faults[] = {
	[MISTYPED] = { BCS_MISTYPED_SHARE, "has a typo, or is not a share",
		       "compare it with the original" },
	[NO_SHARE] = { BCS_MISTYPED_SHARE, "holds no share",
		       "a share starts with BCSH, and a key file goes with {key_file}" },
	[RECOVERY_KEY] = { BCS_MISTYPED_SHARE, "is a recovery key, not a share",
			   "give it alone, with {key_file} or as the passphrase" },
	[OTHER_VOLUME] = { BCS_FOREIGN_SHARE, "is a foreign share: it belongs to another volume",
			   "give one of this volume" },
	[REPEATED] = { BCS_REPEATED_SHARE, "repeats share number", "give a different one" },
	[OTHER_SET] = { BCS_FOREIGN_SHARE,
			"is a foreign share: it is of another set than the first share given",
			"use shares that were printed together" },
	[SAME_NUMBER] = { BCS_REPEATED_SHARE, "repeats share number", "give a different one" },
	[UNUSED_SET] = { .cause = "is of another set" },
	[ALTERED] = { .cause = "was altered: it disagrees with the shares that open the volume" },
};

struct entry {
	struct bc_share share;
	enum fault fault;
	const char *path; /* NULL if it was typed */
	unsigned int number; /* of its line, or among those typed; 0 for a whole file */
};

struct guess {
	uint8_t secret[BC_GENERATED_SIZE];
	uint16_t set; /* the first entry of it */
	uint16_t choice; /* the first that gives this secret, counting by next_choice() */
	uint16_t votes;
	bool tried;
};

struct bc_pool {
	uint8_t volume_id[BC_ID_SIZE];
	struct entry entries[ENTRIES_MAX];
	unsigned int count, typed;

	struct guess guesses[2 * CHOICES_MAX];
	unsigned int guess_count, tries;
	unsigned int counted; /* how many entries there were when the guesses were made */
	const struct guess *last;
};

/* Some of the usable shares of one set. */
struct choice {
	const struct bc_share *members[ENTRIES_MAX];
	unsigned int member_count, size;
	unsigned int picks[BC_SHARES_MAX]; /* rising */
};

struct bc_pool *bc_pool_new(const uint8_t *volume_id)
{
	struct bc_pool *pool = bc_secret_alloc(sizeof(*pool));

	if (pool)
		memcpy(pool->volume_id, volume_id, BC_ID_SIZE);
	return pool;
}

void bc_pool_free(struct bc_pool *pool)
{
	bc_secret_free(pool);
}

static bool is_usable(const struct entry *entry)
{
	return entry->fault == SOUND || entry->fault >= OTHER_SET;
}

static bool same_set(const struct bc_share *a, const struct bc_share *b)
{
	return !memcmp(a->set, b->set, sizeof(a->set)) && a->threshold == b->threshold;
}

static void describe(const struct entry *entry, enum fault fault)
{
	if (!entry->path)
		bc_error_set("share %u, as entered, %s", entry->number, faults[fault].cause);
	else if (entry->number)
		bc_error_set("%s, line %u, %s", entry->path, entry->number, faults[fault].cause);
	else
		bc_error_set("%s %s", entry->path, faults[fault].cause);
	if (fault == REPEATED || fault == SAME_NUMBER)
		bc_error_set("%s %u", bc_error_message(), entry->share.x);
}

/* Tells of the first fault among the entries from @start on. */
static int first_fault(const struct bc_pool *pool, unsigned int start)
{
	for (const struct entry *entry = pool->entries + start; entry < pool->entries + pool->count;
	     entry++) {
		if (entry->fault == SOUND)
			continue;
		describe(entry, entry->fault);
		return bc_fail_as(faults[entry->fault].result, "%s; %s", bc_error_message(),
				  bc_words_of(faults[entry->fault].advice));
	}
	return 0;
}

static enum fault judge(const struct bc_pool *pool, const struct bc_share *share)
{
	bool any = false, kin = false, clash = false;

	if (share->threshold < 2 || !share->x)
		return MISTYPED;
	if (memcmp(share->volume, pool->volume_id, sizeof(share->volume)) != 0)
		return OTHER_VOLUME;
	for (const struct entry *entry = pool->entries; entry < pool->entries + pool->count;
	     entry++) {
		if (!is_usable(entry))
			continue;
		if (!memcmp(&entry->share, share, sizeof(*share)))
			return REPEATED;
		any = true;
		kin |= same_set(&entry->share, share);
		clash |= same_set(&entry->share, share) && entry->share.x == share->x;
	}
	return clash ? SAME_NUMBER : any && !kin ? OTHER_SET : SOUND;
}

static int append(struct bc_pool *pool, const struct entry *entry)
{
	if (pool->count == ENTRIES_MAX)
		return bc_fail(-E2BIG, "more than %d shares were given; give only those of one key",
			       ENTRIES_MAX);
	pool->entries[pool->count++] = *entry;
	return 0;
}

int bc_pool_add(struct bc_pool *pool, struct bc_secret text, const char *path)
{
	struct entry entry = { .path = path };
	unsigned int start = pool->count;
	enum bc_keytext_match match;
	struct bc_sheet sheet;
	int err = bc_sheet_open(&sheet, text);

	while (!err && (match = bc_sheet_next(&sheet, &bc_share_form, (uint8_t *)&entry.share))) {
		entry.fault = match == BC_KEYTEXT_GOOD ? judge(pool, &entry.share) : MISTYPED;
		entry.number = path ? sheet.line : ++pool->typed;
		err = append(pool, &entry);
	}
	if (!err && pool->count == start && !bc_sheet_is_blank(&sheet)) {
		entry.fault = bc_sheet_holds(text, &bc_recovery_form) ? RECOVERY_KEY :
			      path				      ? NO_SHARE :
									MISTYPED;
		entry.number = path ? 0 : ++pool->typed;
		err = append(pool, &entry);
	}
	explicit_bzero(&entry, sizeof(entry));
	bc_sheet_close(&sheet);
	return err ?: first_fault(pool, start);
}

/* Picks the first members of the set of entry @set. False unless that is its first usable entry. */
static bool first_choice(struct choice *choice, const struct bc_pool *pool, unsigned int set)
{
	const struct bc_share *first = &pool->entries[set].share;

	choice->member_count = 0;
	choice->size = first->threshold;
	for (unsigned int i = 0; i < pool->count; i++)
		if (is_usable(&pool->entries[i]) && same_set(&pool->entries[i].share, first))
			choice->members[choice->member_count++] = &pool->entries[i].share;
	for (unsigned int i = 0; i < choice->size; i++)
		choice->picks[i] = i;
	return choice->member_count && choice->members[0] == first;
}

/* In an order that uses up all choices among the earlier members before it takes a later one. */
static bool next_choice(struct choice *choice)
{
	unsigned int i = 0;

	for (; i + 1 < choice->size && choice->picks[i] + 1 == choice->picks[i + 1]; i++)
		choice->picks[i] = i;
	return ++choice->picks[i] < choice->member_count;
}

static bool interpolate(const struct choice *choice, uint8_t x, uint8_t y[BC_GENERATED_SIZE])
{
	const struct bc_share *shares[BC_SHARES_MAX];

	for (unsigned int i = 0; i < choice->size; i++)
		shares[i] = choice->members[choice->picks[i]];
	return bc_shares_interpolate(shares, choice->size, x, y);
}

struct bc_pool_count bc_pool_count(const struct bc_pool *pool)
{
	struct bc_pool_count best = { 0 };
	struct choice choice;

	for (unsigned int set = 0; set < pool->count; set++) {
		bool seen[BC_SHARES_MAX + 1] = { 0 };
		unsigned int given = 0;

		if (!first_choice(&choice, pool, set))
			continue;
		for (unsigned int i = 0; i < choice.member_count; i++) {
			given += !seen[choice.members[i]->x];
			seen[choice.members[i]->x] = true;
		}
		if (!best.needed || given + best.needed > best.given + choice.size)
			best = (struct bc_pool_count){ given, choice.size };
	}
	return best;
}

int bc_pool_fail_short(const struct bc_pool *pool)
{
	struct bc_pool_count count = bc_pool_count(pool);
	int err = first_fault(pool, 0);

	if (err)
		return err;
	if (!count.given)
		return bc_fail_as(BCS_TOO_FEW_SHARES, "no share was given");
	return bc_fail_as(BCS_TOO_FEW_SHARES, "this key takes %u shares, and %u %s given",
			  count.needed, count.given, count.given == 1 ? "was" : "were");
}

/* Choices of good shares all give one secret, and those with a bad share each give their own. */
static void vote(struct bc_pool *pool, const struct choice *choice, unsigned int set,
		 unsigned int number)
{
	struct guess *fresh = &pool->guesses[pool->guess_count], *guess = pool->guesses;

	if (pool->guess_count == ARRAY_SIZE(pool->guesses))
		return;
	*fresh = (struct guess){ .set = (uint16_t)set, .choice = (uint16_t)number };
	if (!interpolate(choice, 0, fresh->secret))
		return;
	while (memcmp(guess->secret, fresh->secret, BC_GENERATED_SIZE) != 0)
		guess++;
	guess->votes++;
	pool->guess_count += guess == fresh;
}

static void make_guesses(struct bc_pool *pool)
{
	struct choice choice;

	for (unsigned int i = 0; i < pool->guess_count; i++)
		pool->guesses[i].votes = 0;
	for (unsigned int set = 0; set < pool->count; set++) {
		unsigned int number = 0;

		if (!first_choice(&choice, pool, set) || choice.member_count < choice.size)
			continue;
		do
			vote(pool, &choice, set, number);
		while (++number < CHOICES_MAX && next_choice(&choice));
	}
	pool->counted = pool->count;
}

const uint8_t *bc_pool_next_secret(struct bc_pool *pool)
{
	struct guess *best = NULL;

	if (pool->counted != pool->count)
		make_guesses(pool);
	for (struct guess *guess = pool->guesses; guess < pool->guesses + pool->guess_count;
	     guess++)
		if (!guess->tried && (!best || guess->votes > best->votes))
			best = guess;
	/* With one spare share, each has to be left out in turn. */
	if (!best ||
	    pool->tries >= TRIES_MIN + (unsigned int)pool->entries[best->set].share.threshold)
		return NULL;
	pool->tries++;
	best->tried = true;
	pool->last = best;
	return best->secret;
}

void bc_pool_warn_of_bad_shares(const struct bc_pool *pool)
{
	uint8_t y[BC_GENERATED_SIZE];
	struct choice choice = { 0 };

	first_choice(&choice, pool, pool->last->set);
	for (unsigned int i = 0; i < pool->last->choice; i++)
		next_choice(&choice);
	for (const struct entry *entry = pool->entries; entry < pool->entries + pool->count;
	     entry++) {
		enum fault fault = entry->fault;

		if (is_usable(entry) &&
		    !same_set(&entry->share, &pool->entries[pool->last->set].share))
			fault = UNUSED_SET;
		else if (is_usable(entry) && interpolate(&choice, entry->share.x, y))
			fault = memcmp(y, entry->share.y, sizeof(y)) ? ALTERED : SOUND;
		if (fault == SOUND)
			continue;
		describe(entry, fault);
		bc_warn("%s; it was left out", bc_error_message());
	}
	explicit_bzero(y, sizeof(y));
}
