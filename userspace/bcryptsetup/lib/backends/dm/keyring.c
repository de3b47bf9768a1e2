// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/dm/keyring.h"

#include <string.h>

#include <keyutils.h>
#include <openssl/hmac.h>

#include "base/error.h"
#include "base/openssl_errors.h"
#include "base/text.h"

#define DIGEST_LABEL "dm-bcrypt keyring description"
#define DIGEST_BYTES 16

int bc_dm_key_lend(struct bc_dm_key *loan, const struct bc_secret *key)
{
	BC_OPENSSL_SCOPE;
	char description[64] = "bcryptsetup:";
	uint8_t digest[EVP_MAX_MD_SIZE];

	*loan = (struct bc_dm_key){ .reference = "-" };
	if (!key->size)
		return 0;
	if (!HMAC(EVP_sha256(), key->data, (int)key->size, (const uint8_t *)DIGEST_LABEL,
		  strlen(DIGEST_LABEL), digest, NULL))
		return bc_fail_memory();
	bc_hex(description + strlen(description), digest, DIGEST_BYTES);

	loan->serial = add_key("logon", description, key->data, key->size, KEY_SPEC_THREAD_KEYRING);
	if (loan->serial < 0)
		return bc_fail(-EOPNOTSUPP, "the kernel's keyring does not take the key (%s)",
			       strerror(errno));
	bc_text_format(loan->reference, sizeof(loan->reference), ":%zu:logon:%s", key->size,
		       description);
	return 0;
}

void bc_dm_key_recall(struct bc_dm_key *loan)
{
	/* Revoking wipes the payload at once; the rest goes with the keyring's next collection. */
	if (loan->serial > 0) {
		keyctl_revoke(loan->serial);
		keyctl_unlink(loan->serial, KEY_SPEC_THREAD_KEYRING);
	}
	loan->serial = 0;
}
