// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/keys/shares.h"

#include <string.h>

#include "lib/format/result.h"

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

static int check_share(const struct bc_shares *shares, const struct bc_share *share,
		       const uint8_t *volume_id, const char *name)
{
	const struct bc_share *first = shares->list;

	if (memcmp(share->volume, volume_id, sizeof(share->volume)) != 0)
		return bc_fail_as(BC_FOREIGN_SHARE,
				  "%s is a foreign share: it belongs to another volume", name);
	if (shares->count && (memcmp(share->set, first->set, sizeof(share->set)) != 0 ||
			      share->threshold != first->threshold))
		return bc_fail_as(BC_FOREIGN_SHARE,
				  "%s is a foreign share: it is of another set than the first "
				  "share given; use shares that were printed together",
				  name);
	for (unsigned int i = 0; i < shares->count; i++)
		if (shares->list[i].x == share->x)
			return bc_fail_as(BC_REPEATED_SHARE,
					  "%s repeats share number %u; give a different one", name,
					  share->x);
	return 0;
}

static enum bc_keytext_match read_share(struct bc_share *share, struct bc_secret text)
{
	return bc_keytext_read(&bc_share_form, (uint8_t *)share, text.data, text.size);
}

enum bc_keytext_match bc_share_match(struct bc_secret text)
{
	struct bc_share share;
	enum bc_keytext_match match = read_share(&share, text);

	explicit_bzero(&share, sizeof(share));
	return match;
}

int bc_shares_add(struct bc_shares *shares, struct bc_secret text, const uint8_t *volume_id,
		  const char *name)
{
	struct bc_share share;
	int err;

	if (read_share(&share, text) != BC_KEYTEXT_GOOD || share.threshold < 2 || !share.x)
		err = bc_fail_as(BC_MISTYPED_SHARE,
				 "%s has a typo, or is not a share; compare it with the original",
				 name);
	else
		err = check_share(shares, &share, volume_id, name);
	/* There is room: 255 shares use up every x. */
	if (!err)
		shares->list[shares->count++] = share;
	explicit_bzero(&share, sizeof(share));
	return err;
}

bool bc_shares_suffice(const struct bc_shares *shares)
{
	return shares->count && shares->count >= shares->list[0].threshold;
}

int bc_shares_combine(const struct bc_shares *shares, uint8_t secret[BC_GENERATED_SIZE])
{
	const struct bc_share *end = shares->list + shares->list[0].threshold;

	if (!shares->count)
		return bc_fail_as(BC_TOO_FEW_SHARES, "no share was given");
	if (!bc_shares_suffice(shares))
		return bc_fail_as(BC_TOO_FEW_SHARES, "this key takes %u shares, and %u %s given",
				  shares->list[0].threshold, shares->count,
				  shares->count == 1 ? "was" : "were");
	memset(secret, 0, BC_GENERATED_SIZE);
	for (const struct bc_share *share = shares->list; share < end; share++) {
		uint8_t weight = 1; /* its Lagrange polynomial at 0 */

		for (const struct bc_share *other = shares->list; other < end; other++)
			if (other != share)
				weight = multiply(weight,
						  multiply(other->x, invert(other->x ^ share->x)));
		for (size_t i = 0; i < BC_GENERATED_SIZE; i++)
			secret[i] ^= multiply(share->y[i], weight);
	}
	return 0;
}
