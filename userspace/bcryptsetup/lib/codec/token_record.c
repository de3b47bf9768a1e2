// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/codec/token_record.h"

#include <string.h>

#include "base/text.h"
#include "lib/codec/bytes.h"
#include "lib/codec/slots.h"

#include <openssl/sha.h>

#define MAGIC "bcrtoken"
#define ALPHANUMERICS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define THUMBPRINT_MIN 27 /* SHA-1's */

enum {
	CHECKSUM_AT = sizeof(MAGIC) - 1,
	SLOT_AT = CHECKSUM_AT + BC_DIGEST_SIZE,
	PROFILE_AT,
	SIZE_AT
};

/* One description of the fields serves both directions, so the two cannot disagree. */
struct walk {
	uint8_t *at, *end;
	bool writing, failed;
};

static void walk_fixed(struct walk *walk, void *field, size_t size)
{
	walk->failed |= size > (size_t)(walk->end - walk->at);
	if (walk->failed)
		return;
	memcpy(walk->writing ? walk->at : field, walk->writing ? field : walk->at, size);
	walk->at += size;
}

static uint32_t walk_number(struct walk *walk, size_t value, size_t size)
{
	uint8_t bytes[sizeof(uint32_t)];

	bc_put_le(bytes, size, value);
	walk_fixed(walk, bytes, size);
	return (uint32_t)bc_get_le(bytes, size);
}

static void walk_bool(struct walk *walk, bool *field)
{
	uint32_t value = walk_number(walk, *field, 1);

	walk->failed |= value > 1;
	*field = value;
}

static size_t walk_sized(struct walk *walk, void *field, size_t size, size_t max)
{
	walk->failed |= size > max;
	size = walk_number(walk, size, 2);
	walk->failed |= size > max;
	walk_fixed(walk, field, size);
	return walk->failed ? 0 : size;
}

#define walk_bytes(walk, field) \
	((field).size = walk_sized(walk, (field).data, (field).size, sizeof((field).data)))

static void walk_text(struct walk *walk, char *field, size_t max)
{
	size_t size = walk_sized(walk, field, strnlen(field, max + 1), max);

	walk->failed |= strnlen(field, max) != size;
}

static void walk_tpm2(struct walk *walk, struct bc_tpm2_part *part)
{
	struct bc_profile *profile = &part->pin_profile;

	part->pcrs = walk_number(walk, part->pcrs, 4);
	part->signed_pcrs = walk_number(walk, part->signed_pcrs, 4);
	walk_fixed(walk, part->storage_key, sizeof(part->storage_key));
	walk_fixed(walk, part->boot_value, sizeof(part->boot_value));
	for (size_t pcr = 0; pcr < BC_PCRS; pcr++)
		if (part->pcrs >> pcr & 1)
			walk_fixed(walk, part->hints[pcr], BC_PCR_HINT_SIZE);
	walk_bytes(walk, part->public_area);
	walk_bytes(walk, part->private_area);
	walk_bytes(walk, part->signing_key);
	walk_bool(walk, &part->with_pin);
	if (!part->with_pin)
		return;
	profile->algorithm = walk_number(walk, profile->algorithm, 4);
	profile->iterations = walk_number(walk, profile->iterations, 4);
	profile->memory_kib = walk_number(walk, profile->memory_kib, 4);
	profile->lanes = walk_number(walk, profile->lanes, 4);
	walk_fixed(walk, profile->salt, sizeof(profile->salt));
}

static void walk_fido2(struct walk *walk, struct bc_fido2_part *part)
{
	walk_bool(walk, &part->with_pin);
	walk_bool(walk, &part->with_touch);
	walk_bool(walk, &part->with_verification);
	walk_fixed(walk, part->salt, sizeof(part->salt));
	walk_bytes(walk, part->credential);
}

static void walk_tang(struct walk *walk, struct bc_tang_part *part)
{
	walk_text(walk, part->url, BC_TANG_URL_MAX);
	walk_text(walk, part->thumbprint, BC_TANG_THUMBPRINT_MAX);
	walk_bytes(walk, part->server_key);
	walk_bytes(walk, part->client_key);
}

static void walk_body(struct walk *walk, struct bc_token_record *record)
{
	record->factors = (uint8_t)walk_number(walk, record->factors, 1);
	if (bc_token_needs(record, BC_FACTOR_TPM2))
		walk_tpm2(walk, &record->tpm2);
	if (bc_token_needs(record, BC_FACTOR_FIDO2))
		walk_fido2(walk, &record->fido2);
	if (bc_token_needs(record, BC_FACTOR_TANG))
		walk_tang(walk, &record->tang);
}

static const char *check_tpm2(const struct bc_tpm2_part *part)
{
	uint32_t all = part->pcrs | part->signed_pcrs;

	if (all >> BC_PCRS || all >> BC_BOOT_PCR & 1 || part->pcrs & part->signed_pcrs)
		return "its PCRs are out of bounds";
	if (!all && !bc_all_zero(part->boot_value, sizeof(part->boot_value)))
		return "it has a value for a PCR that it does not use";
	if (!part->public_area.size || !part->private_area.size ||
	    !part->signed_pcrs != !part->signing_key.size)
		return "a part of its sealed object is missing";
	if (!part->with_pin)
		return NULL;
	if (part->pin_profile.algorithm != BC_KDF_PBKDF2 &&
	    part->pin_profile.algorithm != BC_KDF_ARGON2ID)
		return "its PIN has no known KDF";
	return bc_profile_check(&part->pin_profile);
}

static const char *check_tang(const struct bc_tang_part *part)
{
	size_t size = part->server_key.size;

	if (bc_tang_url_fault(part->url))
		return "its URL is not allowed";
	if (!bc_is_tang_thumbprint(part->thumbprint))
		return "its thumbprint is malformed";
	if ((size != 65 && size != 97 && size != 133) || part->client_key.size != size ||
	    part->server_key.data[0] != 4 || part->client_key.data[0] != 4)
		return "its keys are not uncompressed points of one curve";
	return NULL;
}

static void compute_checksum(const uint8_t *bytes, size_t size, uint8_t sum[BC_SHA256_SIZE])
{
	SHA256(bytes + SLOT_AT, size - SLOT_AT, sum);
}

size_t bc_token_record_size(const uint8_t *bytes)
{
	size_t size = BC_TOKEN_RECORD_HEAD + bc_get_le(bytes + SIZE_AT, 2);
	uint8_t sum[BC_SHA256_SIZE];

	if (memcmp(bytes, MAGIC, CHECKSUM_AT) != 0 || size > BC_TOKEN_RECORD_MAX)
		return 0;
	compute_checksum(bytes, size, sum);
	return memcmp(sum, bytes + CHECKSUM_AT, BC_DIGEST_SIZE) ? 0 : size;
}

const char *bc_token_record_decode(struct bc_token_record *record, const uint8_t *bytes)
{
	size_t size = bc_token_record_size(bytes);
	struct walk walk = { .at = (uint8_t *)bytes + BC_TOKEN_RECORD_HEAD,
			     .end = (uint8_t *)bytes + size };
	const char *fault = NULL;

	memset(record, 0, sizeof(*record));
	if (!size)
		return "it is damaged";
	record->slot = bytes[SLOT_AT];
	record->profile = bytes[PROFILE_AT];
	walk_body(&walk, record);
	if (record->factors >> BC_FACTORS)
		return "it needs an unknown kind of token";
	if (walk.failed || walk.at != walk.end)
		return "its fields do not fit";
	if (record->slot >= BC_SLOTS || record->profile >= BC_PROFILES)
		return "its slot or profile is out of bounds";
	if (!(record->factors & ((1 << BC_TOKEN_KINDS) - 1)))
		return "it names no token";
	if (bc_token_needs(record, BC_FACTOR_FIDO2) && !record->fido2.credential.size)
		return "its credential is empty";
	if (bc_token_needs(record, BC_FACTOR_TPM2))
		fault = check_tpm2(&record->tpm2);
	if (!fault && bc_token_needs(record, BC_FACTOR_TANG))
		fault = check_tang(&record->tang);
	return fault;
}

size_t bc_token_record_encode(const struct bc_token_record *record, uint8_t *bytes)
{
	struct walk walk = { bytes + BC_TOKEN_RECORD_HEAD, bytes + BC_TOKEN_RECORD_MAX,
			     .writing = true };
	struct bc_token_record copy = *record;
	uint8_t sum[BC_SHA256_SIZE];
	size_t size;

	walk_body(&walk, &copy);
	if (walk.failed)
		return 0;
	size = walk.at - bytes;
	memcpy(bytes, MAGIC, CHECKSUM_AT);
	bytes[SLOT_AT] = record->slot;
	bytes[PROFILE_AT] = record->profile;
	bc_put_le(bytes + SIZE_AT, 2, size - BC_TOKEN_RECORD_HEAD);
	compute_checksum(bytes, size, sum);
	memcpy(bytes + CHECKSUM_AT, sum, BC_DIGEST_SIZE);
	return size;
}

const char *bc_tang_url_fault(const char *url)
{
	const char *host = bc_text_after(url, "http://") ?: bc_text_after(url, "https://");

	if (!host)
		return "does not start with http:// or https://";
	if (strnlen(url, BC_TANG_URL_MAX + 1) > BC_TANG_URL_MAX)
		return "is longer than 512 bytes";
	if (!*host || *host == '/' || *host == ':')
		return "names no host";
	if (host[strspn(host, ALPHANUMERICS "-._~:/[]%")])
		return "may hold only ASCII letters, digits and -._~:/[]%, so no user name or query";
	return NULL;
}

bool bc_is_tang_thumbprint(const char *text)
{
	size_t length = strspn(text, ALPHANUMERICS "-_");

	return !text[length] && length >= THUMBPRINT_MIN && length <= BC_TANG_THUMBPRINT_MAX;
}

const char *bc_factor_name(enum bc_factor factor)
{
	static const char *const names[] = { "tpm2", "fido2", "tang", "passphrase", "file" };

	return names[factor];
}
