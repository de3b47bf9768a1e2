// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A Tang server's answer to a recovery. The first byte picks the curve. Only a point of that curve
 * is taken, and nothing else in the answer has a say in the secret.
 */
#include <jose/jwk.h>

#include "fuzz.h"
#include "libexec/token/tang/exchange.h"

static const char *const curves[] = { "P-256", "P-384", "P-521" };
static struct bc_tang_part parts[ARRAY_SIZE(curves)];
static struct bc_tang_recovery recoveries[ARRAY_SIZE(curves)];

static void set_up(size_t curve)
{
	json_auto_t *server = json_pack("{s:s,s:s}", "kty", "EC", "crv", curves[curve]);
	uint8_t secret[BC_TOKEN_SECRET_SIZE];

	REQUIRE(jose_jwk_gen(NULL, server));
	REQUIRE(bc_tang_point_from_jwk(&parts[curve].server_key, server));
	REQUIRE(bc_tang_enrol(&parts[curve], secret));
	REQUIRE(bc_tang_recovery_begin(&recoveries[curve], &parts[curve]));
}

static void check_accepted(size_t curve, const char *answer, size_t size, const uint8_t *secret)
{
	json_auto_t *parsed = json_loadb(answer, size, 0, NULL);
	json_auto_t *bare = NULL;
	uint8_t again[BC_TOKEN_SECRET_SIZE];
	bc_tang_point point;
	char *text;

	REQUIRE(bc_tang_point_from_jwk(&point, parsed));
	REQUIRE(point.size == parts[curve].server_key.size);
	bare = bc_tang_point_to_jwk(&point, NULL);
	text = json_dumps(bare, 0);
	REQUIRE(text && bc_tang_recovery_unblind(&recoveries[curve], text, strlen(text), again));
	REQUIRE(!memcmp(again, secret, sizeof(again)));
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t secret[BC_TOKEN_SECRET_SIZE];
	const char *answer;
	size_t curve;

	if (!size)
		return 0;
	curve = data[0] % ARRAY_SIZE(curves);
	answer = (const char *)data + 1;
	if (!recoveries[curve].blinding)
		set_up(curve);
	if (bc_tang_recovery_unblind(&recoveries[curve], answer, size - 1, secret))
		check_accepted(curve, answer, size - 1, secret);
	return 0;
}
