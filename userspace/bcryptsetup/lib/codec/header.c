// SPDX-License-Identifier: GPL-2.0-or-later
/* One table of fields drives both directions, so that they cannot drift apart. */
#include "lib/codec/header.h"

#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "lib/codec/bytes.h"

#define BAND_OFFSET_AT 8
#define BACKUP_MARK ((uint64_t)1 << 63)
#define CHECKSUM_AT BC_HEADER_SHARED_AT
#define LABEL_AT 160
#define PROFILE_SIZE 64
#define PROFILES_AT 1024
#define SEAL_AT 4096

static const uint8_t magic[8] = "dmbcrypt";

struct field {
	size_t at; /* on disk */
	size_t member; /* in struct bc_header */
	size_t size;
	bool integer;
};

/* clang-format off */
#define FIELD(at, name, integer) \
	{ at, offsetof(struct bc_header, name), sizeof(((struct bc_header *)0)->name), integer }
#define INTEGER(at, name) FIELD(at, name, true)
#define BYTES(at, name) FIELD(at, name, false)

/* A field, and how far apart its repeats are on disk and in memory. */
static const struct run {
	struct field field;
	size_t count, disk_step, member_step;
} runs[] = {
#define ONE(field) { field, 1, 0, 0 }
#define WIPE(field) { field, BC_WIPES, 16, sizeof(struct bc_range) }
#define PROFILE(field) { field, BC_PROFILES, PROFILE_SIZE, sizeof(struct bc_profile) }
	ONE(BYTES(BC_HEADER_MAC_AT, mac)),
	ONE(INTEGER(80, version)),
	ONE(INTEGER(84, kind)),
	ONE(INTEGER(86, state)),
	ONE(INTEGER(88, compatible)),
	ONE(INTEGER(96, read_only)),
	ONE(INTEGER(104, incompatible)),
	ONE(BYTES(112, volume_id)),
	ONE(INTEGER(128, sequence)),
	ONE(INTEGER(136, volume_size)),
	ONE(BYTES(144, uuid)),
	ONE(INTEGER(224, data_offset)),
	ONE(INTEGER(232, data_size)),
	ONE(INTEGER(240, cleartext_size)),
	ONE(INTEGER(256, iv_offset)),
	ONE(INTEGER(264, sector_size)),
	ONE(INTEGER(268, iv_unit)),
	ONE(INTEGER(272, suite.cipher)),
	ONE(INTEGER(274, suite.mode)),
	ONE(INTEGER(276, suite.iv_method)),
	ONE(INTEGER(278, suite.iv_hash)),
	ONE(INTEGER(280, suite.key_size)),
	ONE(INTEGER(282, integrity)),
	ONE(INTEGER(284, flags)),
	ONE(BYTES(288, challenge)),
	WIPE(INTEGER(320, wipes[0].offset)),
	WIPE(INTEGER(328, wipes[0].length)),
	ONE(BYTES(384, conversion.run_id)),
	ONE(INTEGER(400, conversion.operation)),
	ONE(INTEGER(402, conversion.step)),
	ONE(INTEGER(404, conversion.flags)),
	ONE(INTEGER(408, conversion.new_sector_size)),
	ONE(INTEGER(412, conversion.new_suite.cipher)),
	ONE(INTEGER(414, conversion.new_suite.mode)),
	ONE(INTEGER(416, conversion.new_suite.iv_method)),
	ONE(INTEGER(418, conversion.new_suite.iv_hash)),
	ONE(INTEGER(420, conversion.new_suite.key_size)),
	PROFILE(INTEGER(PROFILES_AT, profiles[0].algorithm)),
	PROFILE(INTEGER(PROFILES_AT + 4, profiles[0].iterations)),
	PROFILE(INTEGER(PROFILES_AT + 8, profiles[0].memory_kib)),
	PROFILE(INTEGER(PROFILES_AT + 12, profiles[0].lanes)),
	PROFILE(BYTES(PROFILES_AT + 32, profiles[0].salt)),
	ONE(BYTES(2048, lock_digests)),
	ONE(BYTES(SEAL_AT, seal_nonce)),
	ONE(BYTES(4108, seal_tag)),
	ONE(BYTES(4128, sealed)),
};
/* clang-format on */

static void get_field(const struct field *field, void *member, const uint8_t *disk)
{
	if (!field->integer)
		memcpy(member, disk, field->size);
	else if (field->size == sizeof(uint16_t))
		*(uint16_t *)member = (uint16_t)bc_get_le(disk, field->size);
	else if (field->size == sizeof(uint32_t))
		*(uint32_t *)member = (uint32_t)bc_get_le(disk, field->size);
	else
		*(uint64_t *)member = bc_get_le(disk, field->size);
}

static void put_field(const struct field *field, const void *member, uint8_t *disk)
{
	if (!field->integer)
		memcpy(disk, member, field->size);
	else if (field->size == sizeof(uint16_t))
		bc_put_le(disk, field->size, *(const uint16_t *)member);
	else if (field->size == sizeof(uint32_t))
		bc_put_le(disk, field->size, *(const uint32_t *)member);
	else
		bc_put_le(disk, field->size, *(const uint64_t *)member);
}

static void sha256(const uint8_t *bytes, size_t size, uint8_t digest[SHA256_DIGEST_LENGTH])
{
	/* Going on would call good bands damaged, or write bands that are. */
	if (!SHA256(bytes, size, digest))
		abort();
}

static void checksum(const uint8_t *bytes, uint8_t sum[SHA256_DIGEST_LENGTH])
{
	sha256(bytes + BC_HEADER_MAC_AT, BC_HEADER_SIZE - BC_HEADER_MAC_AT, sum);
}

bool bc_header_checksum_holds(const uint8_t *bytes)
{
	uint8_t sum[SHA256_DIGEST_LENGTH];

	checksum(bytes, sum);
	return !memcmp(sum, bytes + CHECKSUM_AT, sizeof(sum));
}

bool bc_header_has_magic(const uint8_t *bytes)
{
	return !memcmp(bytes, magic, sizeof(magic));
}

void bc_header_place(uint8_t *bytes, uint64_t offset, bool backup)
{
	memcpy(bytes, magic, sizeof(magic));
	bc_put_le(bytes + BAND_OFFSET_AT, sizeof(offset), backup ? offset | BACKUP_MARK : offset);
}

bool bc_header_same(const uint8_t *one, const uint8_t *other)
{
	return !memcmp(one + BC_HEADER_SHARED_AT, other + BC_HEADER_SHARED_AT,
		       BC_HEADER_SIZE - BC_HEADER_SHARED_AT);
}

void bc_header_encode(const struct bc_header *header, uint8_t *bytes)
{
	memset(bytes, 0, BC_HEADER_SIZE);
	for (const struct run *run = runs; run < runs + ARRAY_SIZE(runs); run++)
		for (size_t i = 0; i < run->count; i++)
			put_field(&run->field,
				  (const char *)header + run->field.member + i * run->member_step,
				  bytes + run->field.at + i * run->disk_step);
	bc_put_text(bytes + LABEL_AT, BC_LABEL_MAX, header->label);
	bc_header_place(bytes, header->band_offset, header->backup);
	checksum(bytes, bytes + CHECKSUM_AT);
}

/* With one valid encoding, a byte that does not survive the round trip is a reserved one. */
static bool reserved_is_zero(const struct bc_header *header, const uint8_t *bytes)
{
	uint8_t again[BC_HEADER_SIZE];

	bc_header_encode(header, again);
	return bc_header_same(again, bytes);
}

/* No feature relaxes these, so their reserved bytes count too. */
static bool unused_is_zero(const struct bc_header *header, const uint8_t *bytes)
{
	for (size_t i = 0; i < BC_PROFILES; i++)
		if (!header->profiles[i].algorithm &&
		    !bc_all_zero(bytes + PROFILES_AT + i * PROFILE_SIZE, PROFILE_SIZE))
			return false;
	return !bc_header_is_keyless(header) ||
	       bc_all_zero(bytes + SEAL_AT, BC_HEADER_SIZE - SEAL_AT);
}

enum bc_header_class bc_header_decode(struct bc_header *header, const uint8_t *bytes,
				      uint64_t offset, const char **fault)
{
	uint64_t claimed = bc_get_le(bytes + BAND_OFFSET_AT, sizeof(claimed));
	bool label_is_text;

	*fault = NULL;
	memset(header, 0, sizeof(*header));
	header->band_offset = claimed & ~BACKUP_MARK;
	header->backup = claimed & BACKUP_MARK;
	for (const struct run *run = runs; run < runs + ARRAY_SIZE(runs); run++)
		for (size_t i = 0; i < run->count; i++)
			get_field(&run->field,
				  (char *)header + run->field.member + i * run->member_step,
				  bytes + run->field.at + i * run->disk_step);
	/* Those bytes are then reserved ones. */
	if (!bc_header_is_converting(header))
		memset(&header->conversion, 0, sizeof(header->conversion));
	label_is_text = bc_get_text(header->label, bytes + LABEL_AT, BC_LABEL_MAX);

	if (!bc_header_has_magic(bytes) || header->band_offset != offset)
		return BC_HEADER_ABSENT;
	if (!bc_header_checksum_holds(bytes))
		return BC_HEADER_DAMAGED;
	if (header->version != BC_FORMAT_VERSION)
		return BC_HEADER_NEWER;
	if (header->incompatible & ~BC_INCOMPATIBLE_CONVERTING)
		return BC_HEADER_UNSUPPORTED;

	if (!label_is_text)
		*fault = "the label is not zero-padded UTF-8";
	else if (!bc_header_is_relaxed(header) && !reserved_is_zero(header, bytes))
		*fault = "a reserved byte is set";
	else if (!unused_is_zero(header, bytes))
		*fault = "an unused KDF profile or sealed area is not blank";
	else
		*fault = bc_header_check(header);
	return *fault ? BC_HEADER_INVALID : BC_HEADER_VALID;
}

void bc_lock_digest(const uint8_t *lock, uint8_t digest[BC_DIGEST_SIZE])
{
	uint8_t whole[SHA256_DIGEST_LENGTH];

	sha256(lock, BC_LOCK_SIZE, whole);
	memcpy(digest, whole, BC_DIGEST_SIZE);
}

bool bc_lock_matches(const uint8_t *lock, const uint8_t digest[BC_DIGEST_SIZE])
{
	uint8_t actual[BC_DIGEST_SIZE];

	bc_lock_digest(lock, actual);
	return !memcmp(actual, digest, BC_DIGEST_SIZE);
}
