// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/crypto/secret_sharing.h"

#include <string.h>

_Static_assert(sizeof(struct bc_share) == 30, "a share has no padding");

/* With no table and no branch, since the operands are secret. */
static uint8_t multiply(uint8_t a, uint8_t b)
{
	uint8_t product = 0;

	for (int bit = 0; bit < 8; bit++) {
		product ^= -(b >> bit & 1) & a;
		a = (uint8_t)(a << 1 ^ (-(a >> 7) & 0x1b));
	}
	return product;
}

/* a^254, which is 1/a. */
static uint8_t invert(uint8_t a)
{
	uint8_t inverse = 1;

	for (int bit = 1; bit < 8; bit++) {
		a = multiply(a, a);
		inverse = multiply(inverse, a);
	}
	return inverse;
}

/* One step of Horner's rule, for every byte of every share. */
static void add_coefficient(struct bc_shares *shares, const uint8_t coefficient[BC_GENERATED_SIZE])
{
	for (struct bc_share *share = shares->list; share < shares->list + shares->count; share++)
		for (size_t i = 0; i < BC_GENERATED_SIZE; i++)
			share->y[i] = multiply(share->y[i], share->x) ^ coefficient[i];
}

int bc_shares_split(struct bc_shares *shares, const uint8_t secret[BC_GENERATED_SIZE],
		    const uint8_t *volume_id, unsigned int threshold, unsigned int count)
{
	struct bc_share blank = { .threshold = (uint8_t)threshold };
	uint8_t coefficient[BC_GENERATED_SIZE];
	int err = bc_random(blank.set, sizeof(blank.set));

	memcpy(blank.volume, volume_id, sizeof(blank.volume));
	for (shares->count = 0; shares->count < count; shares->count++) {
		blank.x++;
		shares->list[shares->count] = blank;
	}
	for (unsigned int degree = threshold - 1; degree; degree--) {
		err = err ?: bc_random(coefficient, sizeof(coefficient));
		if (err)
			break;
		add_coefficient(shares, coefficient);
	}
	explicit_bzero(coefficient, sizeof(coefficient));
	if (!err)
		add_coefficient(shares, secret);
	return err;
}

enum bc_keytext_match bc_share_match(struct bc_secret text)
{
	struct bc_share share;
	enum bc_keytext_match match =
		bc_keytext_read(&bc_share_form, (uint8_t *)&share, text.data, text.size);

	explicit_bzero(&share, sizeof(share));
	return match;
}

bool bc_shares_interpolate(const struct bc_share *const *shares, unsigned int count, uint8_t x,
			   uint8_t y[BC_GENERATED_SIZE])
{
	memset(y, 0, BC_GENERATED_SIZE);
	/* Checking a large set against itself would otherwise take count^3 steps. */
	for (unsigned int i = 0; i < count; i++) {
		if (shares[i]->x == x) {
			memcpy(y, shares[i]->y, BC_GENERATED_SIZE);
			return true;
		}
	}
	for (unsigned int i = 0; i < count; i++) {
		uint8_t above = 1, below = 1, weight; /* its Lagrange polynomial at @x */

		for (unsigned int other = 0; other < count; other++) {
			if (other == i)
				continue;
			above = multiply(above, shares[other]->x ^ x);
			below = multiply(below, shares[other]->x ^ shares[i]->x);
		}
		if (!below)
			return false;
		weight = multiply(above, invert(below));
		for (size_t at = 0; at < BC_GENERATED_SIZE; at++)
			y[at] ^= multiply(shares[i]->y[at], weight);
	}
	return true;
}
