// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/crypto/credential.h"

#include <string.h>

#include <openssl/evp.h>
#include <utf8proc.h>

#include "base/error.h"
#include "base/openssl_errors.h"
#include "lib/codec/bytes.h"
#include "lib/crypto/key_text.h"

#define BOM "\xef\xbb\xbf"
#define BOM_SIZE 3
/* No character decomposes to more than this many for each of its bytes. */
#define EXPANSION_MAX 4
/*
 * utf8proc 2.8 drops the first of these after a Hangul syllable, where NFC keeps it. The second
 * stands in for it meanwhile: it cannot be in UTF-8, and composes with nothing either.
 */
#define JUNGSEONG_O_YAE 0x11a7
#define SURROGATE 0xd800

struct bc_secret bc_secret_trimmed(struct bc_secret secret)
{
	if (secret.size >= BOM_SIZE && !memcmp(secret.data, BOM, BOM_SIZE)) {
		secret.data += BOM_SIZE;
		secret.size -= BOM_SIZE;
	}
	if (secret.size && secret.data[secret.size - 1] == '\n') {
		secret.size--;
		secret.size -= secret.size && secret.data[secret.size - 1] == '\r';
	}
	return secret;
}

static bool is_text(const struct bc_secret *secret)
{
	return secret->size <= BC_PASSPHRASE_MAX && bc_is_utf8(secret->data, secret->size);
}

static void replace(utf8proc_int32_t *points, utf8proc_ssize_t length, utf8proc_int32_t from,
		    utf8proc_int32_t to)
{
	for (utf8proc_ssize_t i = 0; i < length; i++)
		if (points[i] == from)
			points[i] = to;
}

/* In steps, because utf8proc's one-step calls would leave the text in the heap. */
static int normalise(struct bc_secret *nfc, const struct bc_secret *text)
{
	const utf8proc_option_t options = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
	utf8proc_ssize_t length, room = (utf8proc_ssize_t)text->size * EXPANSION_MAX;
	int err = bc_secret_init(nfc, (room + 1) * sizeof(utf8proc_int32_t));
	void *points = nfc->data;

	if (err)
		return err;
	length =
		utf8proc_decompose(text->data, (utf8proc_ssize_t)text->size, points, room, options);
	if (length < 0 || length > room) {
		bc_secret_clear(nfc);
		return bc_fail(-EINVAL, "the passphrase cannot be normalised; use a key file");
	}
	replace(points, length, JUNGSEONG_O_YAE, SURROGATE);
	length = utf8proc_normalize_utf32(points, length, options);
	replace(points, length, SURROGATE, JUNGSEONG_O_YAE);
	nfc->size = utf8proc_reencode(points, length, 0);
	return 0;
}

int bc_hash_fields(uint8_t digest[BC_KDF_INPUT_SIZE], const struct bc_secret *fields, size_t count)
{
	BC_OPENSSL_SCOPE;
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	bool done = context && EVP_DigestInit_ex(context, EVP_sha512(), NULL);

	for (size_t i = 0; done && i < count; i++) {
		uint8_t length[sizeof(uint64_t)];

		bc_put_le(length, sizeof(length), fields[i].size);
		done = EVP_DigestUpdate(context, length, sizeof(length)) &&
		       EVP_DigestUpdate(context, fields[i].data, fields[i].size);
	}
	done = done && EVP_DigestFinal_ex(context, digest, NULL);
	EVP_MD_CTX_free(context);
	return done ? 0 : bc_fail_crypto("SHA-512");
}

static int add_candidate(struct bc_credential *credential, const struct bc_secret *first,
			 const struct bc_secret *second)
{
	const struct bc_secret factors[] = { *first, second ? *second : *first };

	return bc_hash_fields(credential->candidates[credential->count++], factors, second ? 2 : 1);
}

static int add_recovery_key(struct bc_credential *credential, const struct bc_secret *text)
{
	uint8_t bytes[BC_GENERATED_SIZE];
	enum bc_keytext_match match =
		bc_keytext_read(&bc_recovery_form, bytes, text->data, text->size);
	int err = 0;

	credential->mistyped_recovery_key = match == BC_KEYTEXT_MISTYPED;
	if (match == BC_KEYTEXT_GOOD)
		err = add_candidate(credential, &(struct bc_secret){ bytes, sizeof(bytes) }, NULL);
	explicit_bzero(bytes, sizeof(bytes));
	return err;
}

static int add_cleaned(struct bc_credential *credential, const struct bc_secret *first,
		       const struct bc_secret *second, bool enrol_it)
{
	/* A view, where it will do: a second copy of 8 MiB would not fit in locked memory. */
	struct bc_secret nfc = { 0 }, clean = bc_secret_trimmed(*first);
	int err = 0;

	if (is_text(&clean)) {
		err = normalise(&nfc, &clean);
		clean = nfc;
	}
	if (!err && clean.size &&
	    (clean.size != first->size || memcmp(clean.data, first->data, clean.size) != 0))
		err = add_candidate(credential, &clean, second);
	if (enrol_it)
		credential->to_enrol = clean.size ? (int)credential->count - 1 : -1;
	bc_secret_clear(&nfc);
	return err;
}

int bc_credential_new(struct bc_credential **result, const struct bc_secret *first,
		      enum bc_secret_form form, const struct bc_secret *second)
{
	struct bc_credential *credential = bc_secret_alloc(sizeof(*credential));
	int err = 0;

	*result = NULL;
	if (!credential)
		return -ENOMEM;
	if (form != BC_SECRET_GENERATED && !second)
		err = add_recovery_key(credential, first);
	credential->to_enrol = (int)credential->count;
	if (!err)
		err = add_candidate(credential, first, second);
	if (!err && form != BC_SECRET_GENERATED)
		err = add_cleaned(credential, first, second, form == BC_SECRET_TEXT);
	if (err)
		bc_secret_free(credential);
	else
		*result = credential;
	return err;
}

int bc_credential_derive(struct bc_credential *credential, unsigned int candidate,
			 const struct bc_profile *profile, const struct bc_lock_key **key)
{
	const unsigned int room = ARRAY_SIZE(credential->derived);
	struct bc_derivation *entry;
	int err;

	for (unsigned int i = 0; i < MIN(credential->derivations, room); i++) {
		entry = &credential->derived[i];
		*key = &entry->key;
		if (entry->candidate == candidate &&
		    !memcmp(&entry->profile, profile, sizeof(*profile)))
			return 0;
	}
	entry = &credential->derived[credential->derivations++ % room];
	*key = &entry->key;
	err = bc_kdf_derive((uint8_t *)&entry->key, credential->candidates[candidate], profile);
	entry->profile = err ? (struct bc_profile){ 0 } : *profile;
	entry->candidate = candidate;
	return err;
}
