// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Two kinds of damage need two methods. Scattered wrong bytes are outvoted. Lost sectors are not
 * (three copies may all read as zeros), so each sector's distinct versions are tried in turn.
 */
#include "lib/codec/salvage.h"

#include <string.h>

#include "lib/codec/header.h"

#define PIECE ((size_t)512)
#define PIECES_MAX (BC_HEADER_SIZE / PIECE)
#define TRIES 4096

struct piece {
	const uint8_t *versions[BC_SALVAGE_COPIES_MAX + 1];
	size_t count;
	size_t chosen;
	bool attested; /* two copies hold the first version, and it is not blank */
};

static void vote(const uint8_t *const *copies, size_t count, size_t at, uint8_t *winner)
{
	for (size_t byte = at; byte < at + PIECE; byte++) {
		size_t most = 0;

		for (size_t i = 0; i < count; i++) {
			size_t votes = 0;

			for (size_t j = i; j < count; j++)
				votes += copies[j][byte] == copies[i][byte];
			if (votes > most) {
				most = votes;
				winner[byte] = copies[i][byte];
			}
		}
	}
}

static void offer(struct piece *piece, const uint8_t *version)
{
	for (size_t i = 0; i < piece->count; i++)
		if (!memcmp(piece->versions[i], version, PIECE))
			return;
	piece->versions[piece->count++] = version;
}

/* A sector of one repeated byte was wiped or is unreadable, unless every copy is like that. */
static size_t informative(const struct bc_salvage *job, size_t at, const uint8_t **copies)
{
	size_t count = 0;

	for (size_t i = 0; i < job->count; i++)
		if (memcmp(job->copies[i] + at, job->copies[i] + at + 1, PIECE - 1) != 0)
			copies[count++] = job->copies[i];
	return count;
}

static void collect(const struct bc_salvage *job, size_t at, struct piece *piece, uint8_t *voted)
{
	const uint8_t *copies[BC_SALVAGE_COPIES_MAX];
	size_t count = informative(job, at, copies);
	unsigned int holders = 0;

	/* Much of a header is blank by right, so blank versions stay in, behind the others. */
	if (count) {
		vote(copies, count, at, voted);
		offer(piece, voted + at);
	}
	for (size_t i = 0; i < count; i++) {
		holders += !memcmp(copies[i] + at, voted + at, PIECE);
		offer(piece, copies[i] + at);
	}
	for (size_t i = 0; i < job->count; i++)
		offer(piece, job->copies[i] + at);
	piece->attested = holders >= 2;
}

/* Steps like an odometer whose wheels have at most @depth places. False once it has gone round. */
static bool advance(struct piece *pieces, size_t count, size_t depth, bool doubt_all)
{
	for (struct piece *piece = pieces; piece < pieces + count; piece++) {
		if (piece->attested && !doubt_all)
			continue;
		if (++piece->chosen < piece->count && piece->chosen < depth)
			return true;
		piece->chosen = 0;
	}
	return false;
}

/* The likelier versions of every piece come before the unlikely ones of any. */
static bool search(const struct bc_salvage *job, struct piece *pieces, bool doubt_all,
		   uint8_t *block)
{
	size_t count = job->size / PIECE, tries = TRIES;

	for (size_t i = 0; i < count; i++)
		pieces[i].chosen = 0;
	for (size_t depth = 1; depth <= job->count + 1; depth++) {
		do {
			for (size_t i = 0; i < count; i++)
				memcpy(block + i * PIECE, pieces[i].versions[pieces[i].chosen],
				       PIECE);
			if (job->is_right(block, job->context))
				return true;
			if (!--tries)
				return false;
		} while (advance(pieces, count, depth, doubt_all));
	}
	return false;
}

bool bc_salvage(const struct bc_salvage *job, uint8_t *block)
{
	struct piece pieces[PIECES_MAX] = { 0 };
	uint8_t voted[BC_HEADER_SIZE];
	bool any_attested = false;

	if (!job->count)
		return false;

	/* A plain majority is nearly always it. */
	for (size_t at = 0; at < job->size; at += PIECE)
		vote(job->copies, job->count, at, block);
	if (job->is_right(block, job->context))
		return true;

	for (size_t i = 0; i < job->size / PIECE; i++) {
		collect(job, i * PIECE, &pieces[i], voted);
		any_attested |= pieces[i].attested;
	}
	return search(job, pieces, false, block) ||
	       (any_attested && search(job, pieces, true, block));
}
