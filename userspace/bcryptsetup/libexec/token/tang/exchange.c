// SPDX-License-Identifier: GPL-2.0-or-later
#include "libexec/token/tang/exchange.h"

#include <string.h>

#include <jose/jwk.h>
#include <openssl/sha.h>

/*
 * libjose's ECMR picks its operation by which of the two keys is private. With a private key k and
 * points P and Q: (k, P) gives kP, (P, k) gives P + kG, and (P, Q) gives P - Q.
 */
static json_t *combine(const json_t *left, const json_t *right)
{
	return left && right ? jose_jwk_exc(NULL, left, right) : NULL;
}

static json_t *generate_on_curve_of(json_t *jwk)
{
	json_auto_t *key = NULL;
	const char *curve;

	if (!json_unpack(jwk, "{s:s}", "crv", &curve))
		key = json_pack("{s:s,s:s}", "alg", BC_TANG_EXCHANGE, "crv", curve);
	return key && jose_jwk_gen(NULL, key) ? json_incref(key) : NULL;
}

static bool derive_secret(json_t *shared, uint8_t secret[BC_TOKEN_SECRET_SIZE])
{
	bc_tang_point point;
	bool derived = bc_tang_point_from_jwk(&point, shared) &&
		       SHA256(point.data + 1, bc_tang_point_width(&point), secret);

	explicit_bzero(&point, sizeof(point));
	return derived;
}

bool bc_tang_enrol(struct bc_tang_part *part, uint8_t secret[BC_TOKEN_SECRET_SIZE])
{
	json_auto_t *server = bc_tang_point_to_jwk(&part->server_key, BC_TANG_EXCHANGE);
	json_auto_t *client = generate_on_curve_of(server);
	json_auto_t *shared = combine(client, server);

	return bc_tang_point_from_jwk(&part->client_key, client) && derive_secret(shared, secret);
}

bool bc_tang_recovery_begin(struct bc_tang_recovery *recovery, const struct bc_tang_part *part)
{
	json_auto_t *server = bc_tang_point_to_jwk(&part->server_key, BC_TANG_EXCHANGE);
	json_auto_t *client = bc_tang_point_to_jwk(&part->client_key, BC_TANG_EXCHANGE);
	json_auto_t *ephemeral = generate_on_curve_of(server);
	json_auto_t *blinded = combine(client, ephemeral);
	size_t size;

	memset(recovery, 0, sizeof(*recovery));
	if (!blinded || !bc_tang_thumbprint(recovery->key_id, server, "S256"))
		return false;
	size = json_dumpb(blinded, recovery->request, sizeof(recovery->request), JSON_COMPACT);
	if (size && size < sizeof(recovery->request))
		recovery->blinding = combine(ephemeral, server);
	return recovery->blinding;
}

bool bc_tang_recovery_unblind(const struct bc_tang_recovery *recovery, const char *answer,
			      size_t size, uint8_t secret[BC_TOKEN_SECRET_SIZE])
{
	json_auto_t *parsed = json_loadb(answer, size, JSON_REJECT_DUPLICATES, NULL);
	json_auto_t *blinded = NULL;
	json_auto_t *shared = NULL;
	bc_tang_point point;

	if (!bc_tang_point_from_jwk(&point, parsed))
		return false;
	blinded = bc_tang_point_to_jwk(&point, BC_TANG_EXCHANGE);
	shared = combine(blinded, recovery->blinding);
	return derive_secret(shared, secret);
}

void bc_tang_recovery_end(struct bc_tang_recovery *recovery)
{
	json_decref(recovery->blinding);
}
