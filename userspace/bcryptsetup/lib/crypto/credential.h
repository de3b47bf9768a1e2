/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a user gave, as the candidates of format-spec/keys.md, each ready for the KDF. */
#ifndef BC_CRYPTO_CREDENTIAL_H
#define BC_CRYPTO_CREDENTIAL_H

#include "base/secure_memory.h"
#include "lib/crypto/kdf.h"
#include "lib/crypto/lock_sector.h"

#define BC_CANDIDATES 3
#define BC_FACTOR_MAX (8 * BC_MIB)

struct bc_credential {
	uint8_t candidates[BC_CANDIDATES][BC_KDF_INPUT_SIZE];
	unsigned int count;
	int to_enrol; /* which candidate; -1 if cleaning left nothing */
	bool mistyped_recovery_key;
	struct bc_profile only_profile; /* blank, unless it is known which one the key has */

	/* One command asks for the same derivation several times, and each takes seconds. */
	struct bc_derivation {
		struct bc_profile profile;
		unsigned int candidate;
		struct bc_lock_key key;
	} derived[BC_CANDIDATES * BC_PROFILES];
	unsigned int derivations;
};

enum bc_secret_form {
	BC_SECRET_TEXT, /* a passphrase or a program's answer: enrolled clean */
	BC_SECRET_FILE, /* enrolled as it is */
	BC_SECRET_GENERATED, /* our own random bytes: never cleaned */
};

/* A view into @secret, without a byte order mark and one line ending. */
struct bc_secret bc_secret_trimmed(struct bc_secret secret);

/* SHA-512 of the fields, each after its length. */
int bc_hash_fields(uint8_t digest[BC_KDF_INPUT_SIZE], const struct bc_secret *fields, size_t count);

/* @second is the factor file, or NULL. Free the result with bc_secret_free(). */
int bc_credential_new(struct bc_credential **credential, const struct bc_secret *first,
		      enum bc_secret_form form, const struct bc_secret *second);

/* *@key lies in @credential, and lasts until the next call. */
int bc_credential_derive(struct bc_credential *credential, unsigned int candidate,
			 const struct bc_profile *profile, const struct bc_lock_key **key);

#endif
