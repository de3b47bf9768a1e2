// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A Tang server's advertisement. If the first byte is odd, the rest is only its payload, and is signed
 * here, so that the key set can change and still be accepted.
 */
#include <jose/b64.h>
#include <jose/jws.h>

#include "fuzz.h"
#include "libexec/token/tang/advertisement.h"

/* The generator of P-256, whose private key is 1. The seeds list it. */
#define SIGNER                                                      \
	"{\"kty\": \"EC\", \"crv\": \"P-256\", \"alg\": \"ES256\"," \
	" \"x\": \"axfR8uEsQkf4vOblY6RA8ncDfYEt6zOg9KE5RdiYwpY\","  \
	" \"y\": \"T-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU\","  \
	" \"d\": \"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAE\"}"

static json_t *signer;
static char wanted[BC_TANG_THUMBPRINT_MAX + 1];

static void check(const char *text, size_t size, bool signed_here)
{
	struct bc_tang_advertisement found;
	json_auto_t *exchange_key = NULL;

	if (bc_tang_advertisement_parse(&found, text, size, wanted))
		return;
	exchange_key = bc_tang_point_to_jwk(&found.exchange_key, NULL);
	REQUIRE(exchange_key && bc_is_tang_thumbprint(found.thumbprint));
	REQUIRE(found.has_wanted == !strcmp(found.thumbprint, wanted));
	/* No seed has that key's signature, and nothing signed here has another's. */
	REQUIRE(found.has_wanted == signed_here);
}

static void check_signed(const uint8_t *payload, size_t size)
{
	json_auto_t *jws = json_pack("{s:o}", "payload", jose_b64_enc(payload, size));
	char *text;

	REQUIRE(jws && jose_jws_sig(NULL, jws, NULL, signer));
	text = json_dumps(jws, 0);
	REQUIRE(text);
	check(text, strlen(text), true);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!signer) {
		signer = json_loads(SIGNER, 0, NULL);
		REQUIRE(bc_tang_thumbprint(wanted, signer, "S256"));
	}
	if (size < 2)
		return 0;
	if (data[0] & 1)
		check_signed(data + 1, size - 1);
	else
		check((const char *)data + 1, size - 1, false);
	return 0;
}
