// SPDX-License-Identifier: GPL-2.0-or-later
#include "libexec/token/tang/point.h"

#include <string.h>

#include <jose/b64.h>
#include <jose/jwk.h>
#include <openssl/ec.h>

#include "base/text.h"

static const struct curve {
	const char *name;
	size_t width;
} curves[] = { { "P-256", 32 }, { "P-384", 48 }, { "P-521", 66 } };

static bool is_on(const struct curve *curve, const bc_tang_point *point)
{
	EC_GROUP *group = EC_GROUP_new_by_curve_name(EC_curve_nist2nid(curve->name));
	EC_POINT *decoded = group ? EC_POINT_new(group) : NULL;
	/* Decoding checks the size, the range of each coordinate and the curve's equation. */
	bool is_valid =
		decoded && EC_POINT_oct2point(group, decoded, point->data, point->size, NULL);

	EC_POINT_clear_free(decoded);
	EC_GROUP_free(group);
	return is_valid;
}

bool bc_tang_point_from_jwk(bc_tang_point *point, json_t *jwk)
{
	const char *type, *name;
	json_t *x, *y;

	if (json_unpack(jwk, "{s:s,s:s,s:o,s:o}", "kty", &type, "crv", &name, "x", &x, "y", &y) ||
	    strcmp(type, "EC") != 0)
		return false;
	for (const struct curve *curve = curves; curve < curves + ARRAY_SIZE(curves); curve++) {
		size_t width = curve->width;

		if (strcmp(name, curve->name) != 0)
			continue;
		point->size = 1 + 2 * width;
		point->data[0] = POINT_CONVERSION_UNCOMPRESSED;
		return jose_b64_dec(x, point->data + 1, width) == width &&
		       jose_b64_dec(y, point->data + 1 + width, width) == width &&
		       is_on(curve, point);
	}
	return false;
}

json_t *bc_tang_point_to_jwk(const bc_tang_point *point, const char *algorithm)
{
	size_t width = bc_tang_point_width(point);

	for (const struct curve *curve = curves; curve < curves + ARRAY_SIZE(curves); curve++)
		if (curve->width == width && is_on(curve, point))
			return json_pack("{s:s,s:s,s:o,s:o,s:s*}", "kty", "EC", "crv", curve->name,
					 "x", jose_b64_enc(point->data + 1, width), "y",
					 jose_b64_enc(point->data + 1 + width, width), "alg",
					 algorithm);
	return NULL;
}

bool bc_tang_thumbprint(char text[BC_TANG_THUMBPRINT_MAX + 1], const json_t *jwk, const char *hash)
{
	json_auto_t *string = jose_jwk_thp(NULL, jwk, hash);

	return string && bc_text_copy(text, BC_TANG_THUMBPRINT_MAX + 1, json_string_value(string));
}
