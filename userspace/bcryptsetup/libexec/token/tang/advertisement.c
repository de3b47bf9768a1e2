// SPDX-License-Identifier: GPL-2.0-or-later
#include "libexec/token/tang/advertisement.h"

#include <string.h>

#include <jose/b64.h>
#include <jose/jwk.h>
#include <jose/jws.h>

/* libjose would print them, and they quote the server. */
static void drop_error(void *data, const char *file, int line, uint64_t code, const char *format,
		       va_list arguments)
{
	(void)data, (void)file, (void)line, (void)code, (void)format, (void)arguments;
}

static bool has_signed(const json_t *signer, const json_t *jws)
{
	jose_cfg_auto_t *config = jose_cfg();

	if (!config)
		return false;
	jose_cfg_set_err_func(config, drop_error, NULL);
	return jose_jws_ver(config, jws, NULL, signer, true);
}

static bool has_thumbprint(const json_t *jwk, const char *wanted)
{
	static const char *const hashes[] = { "S256", "S1", "S224", "S384", "S512" };
	char text[BC_TANG_THUMBPRINT_MAX + 1];

	for (size_t i = 0; i < ARRAY_SIZE(hashes); i++)
		if (bc_tang_thumbprint(text, jwk, hashes[i]) && !strcmp(text, wanted))
			return true;
	return false;
}

static bool note_signer(struct bc_tang_advertisement *found, const bc_tang_point *point,
			const json_t *jws, const char *wanted)
{
	json_auto_t *signer = bc_tang_point_to_jwk(point, NULL);

	if (!signer || !has_signed(signer, jws))
		return false;
	if (has_thumbprint(signer, wanted))
		found->has_wanted = true;
	else if (*found->thumbprint)
		return true;
	return bc_tang_thumbprint(found->thumbprint, signer, "S256");
}

static bool is_exchange_key(json_t *jwk)
{
	const char *algorithm;

	return jose_jwk_prm(NULL, jwk, true, "deriveKey") &&
	       !json_unpack(jwk, "{s:s}", "alg", &algorithm) &&
	       !strcmp(algorithm, BC_TANG_EXCHANGE);
}

const char *bc_tang_advertisement_parse(struct bc_tang_advertisement *found, const char *text,
					size_t size, const char *wanted)
{
	json_auto_t *jws = json_loadb(text, size, JSON_REJECT_DUPLICATES, NULL);
	json_auto_t *set = NULL;
	json_t *payload, *keys, *jwk;
	bc_tang_point point;
	size_t i;

	memset(found, 0, sizeof(*found));
	if (!json_unpack(jws, "{s:o}", "payload", &payload))
		set = jose_b64_dec_load(payload);
	if (json_unpack(set, "{s:o}", "keys", &keys))
		return "is not a Tang advertisement";
	json_array_foreach(keys, i, jwk)
	{
		/* A server may offer kinds of key that only other clients know. */
		if (!bc_tang_point_from_jwk(&point, jwk))
			continue;
		if (jose_jwk_prm(NULL, jwk, true, "verify") &&
		    !note_signer(found, &point, jws, wanted))
			return "is not signed by the keys that it lists";
		if (!found->exchange_key.size && is_exchange_key(jwk))
			found->exchange_key = point;
	}
	if (!*found->thumbprint)
		return "lists no valid ECDSA signing key";
	return found->exchange_key.size ? NULL : "lists no valid ECMR exchange key";
}
