/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Points of P-256, P-384 and P-521: uncompressed as in a token record, and as JWKs.
 *
 * A JWK from a server reaches libjose only after a round trip through a point. Its other members
 * change what libjose does: with "keys", for one, it verifies with those and not with this key.
 *
 * json-c has a json_object_get() and a json_object_iter_next() too, so this folder calls neither.
 */
#ifndef BC_TANG_POINT_H
#define BC_TANG_POINT_H

#include <jansson.h>

#include "lib/codec/token_record.h"

typedef typeof(((struct bc_tang_part *)NULL)->server_key) bc_tang_point;

/* The JOSE name of Tang's key exchange. */
#define BC_TANG_EXCHANGE "ECMR"

/* The bytes in each coordinate. */
static inline size_t bc_tang_point_width(const bc_tang_point *point)
{
	return point->size / 2;
}

/* False unless @jwk is a point on one of the curves. */
bool bc_tang_point_from_jwk(bc_tang_point *point, json_t *jwk);
/* NULL unless @point is on its curve. @algorithm may be NULL. */
json_t *bc_tang_point_to_jwk(const bc_tang_point *point, const char *algorithm);
/* @hash is a JOSE name, such as "S256". */
bool bc_tang_thumbprint(char text[BC_TANG_THUMBPRINT_MAX + 1], const json_t *jwk, const char *hash);

#endif
