/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The header's encoding and its rules: format-spec/header.md. */
#ifndef BC_CODEC_HEADER_H
#define BC_CODEC_HEADER_H

#include "base/util.h"
#include "lib/codec/operation.h"
#include "lib/codec/registry.h"

#define BC_FORMAT_VERSION 1

#define BC_BANDS 4
#define BC_BAND_SIZE ((uint64_t)1 << 20)
/* What the two bands at either end take. */
#define BC_BAND_PAIR (2 * BC_BAND_SIZE)
#define BC_HEADER_FILE_SIZE (BC_BANDS * BC_BAND_SIZE)
#define BC_VOLUME_SIZE_MIN (5 * BC_BAND_SIZE)
#define BC_VOLUME_SIZE_MAX ((uint64_t)1 << 62)
#define BC_SEQUENCE_MAX ((uint64_t)INT64_MAX)

#define BC_HEADER_SIZE ((size_t)12288)
#define BC_LOCKS 64
#define BC_LOCK_SIZE ((size_t)4096)
#define BC_LOCK_FIELD_SIZE (BC_LOCKS * BC_LOCK_SIZE)
#define BC_PROFILES 16
#define BC_WIPES 4

#define BC_ID_SIZE 16
#define BC_LABEL_MAX 64
#define BC_CHALLENGE_SIZE 32
#define BC_SALT_SIZE 32
#define BC_DIGEST_SIZE 16
#define BC_MAC_SIZE 32
#define BC_NONCE_SIZE 12
#define BC_TAG_SIZE 16
#define BC_SEALED_SIZE 8160

/* Where, in an encoded header, the copies stop differing; the MAC lies; and its input starts. */
#define BC_HEADER_SHARED_AT 16
#define BC_HEADER_MAC_AT 48
#define BC_HEADER_SIGNED_AT 80

#define BC_PBKDF2_ITERATIONS_MIN 1000
#define BC_KDF_WORK_MAX ((uint32_t)1 << 27)
#define BC_ARGON2_MEMORY_MAX ((uint32_t)1 << 22)
#define BC_ARGON2_LANES_MAX 16

enum bc_kind {
	BC_KIND_ATTACHED = 1,
	BC_KIND_HEADER_FILE,
	BC_KIND_SWAP
};
enum bc_state {
	BC_STATE_LIVE = 1,
	BC_STATE_ERASED,
	BC_STATE_DESTROYED
};
enum bc_integrity_algorithm {
	BC_INTEGRITY_NONE,
	BC_INTEGRITY_HMAC_SHA256
};
enum bc_kdf {
	BC_KDF_NONE,
	BC_KDF_PBKDF2,
	BC_KDF_ARGON2ID
};

enum bc_flag {
	BC_FLAG_DISCARDS = 1 << 0,
	BC_FLAG_UNFINISHED = 1 << 1,
	BC_FLAG_ADOPTED = 1 << 2,
	BC_FLAGS_KNOWN = (1 << 3) - 1,
};

/* The feature bits that this release knows. */
#define BC_COMPATIBLE_CARRIED ((uint64_t)1 << 8)
#define BC_COMPATIBLE_TOKENS ((uint64_t)1 << 9)
#define BC_COMPATIBLE_KNOWN (BC_COMPATIBLE_CARRIED | BC_COMPATIBLE_TOKENS)
#define BC_INCOMPATIBLE_CONVERTING ((uint64_t)1 << 8)

/* Each class tells more about the device than the one before it. */
enum bc_header_class {
	BC_HEADER_ABSENT,
	BC_HEADER_DAMAGED,
	BC_HEADER_INVALID,
	BC_HEADER_UNSUPPORTED,
	BC_HEADER_NEWER,
	BC_HEADER_VALID,
};

/* Has no padding, so memcmp() compares two. */
struct bc_profile {
	uint32_t algorithm;
	uint32_t iterations;
	uint32_t memory_kib;
	uint32_t lanes;
	uint8_t salt[BC_SALT_SIZE];
};

struct bc_range {
	uint64_t offset;
	uint64_t length;
};

enum bc_step {
	BC_STEP_ANNOUNCED = 1,
	BC_STEP_REKEYED,
	BC_STEP_MOVING
};

enum bc_conversion_flag {
	BC_CONVERSION_TAIL_ONLY = 1 << 0,
	BC_CONVERSION_PATTERNED = 1 << 1,
};

/* format-spec/conversion.md. All zero unless one is under way. */
struct bc_conversion {
	uint8_t run_id[BC_ID_SIZE];
	uint16_t operation;
	uint16_t step;
	uint32_t flags;
	uint32_t new_sector_size;
	struct bc_suite new_suite;
};

struct bc_header {
	uint64_t band_offset; /* less the mark */
	bool backup; /* the mark */
	uint8_t mac[BC_MAC_SIZE];
	uint32_t version;
	uint16_t kind;
	uint16_t state;
	uint64_t compatible;
	uint64_t read_only;
	uint64_t incompatible;
	uint8_t volume_id[BC_ID_SIZE];
	uint64_t sequence;
	uint64_t volume_size;
	uint8_t uuid[BC_ID_SIZE];
	char label[BC_LABEL_MAX + 1];
	uint64_t data_offset;
	uint64_t data_size;
	uint64_t cleartext_size;
	uint64_t iv_offset;
	uint32_t sector_size;
	uint32_t iv_unit;
	struct bc_suite suite;
	uint16_t integrity;
	uint32_t flags;
	uint8_t challenge[BC_CHALLENGE_SIZE];
	struct bc_range wipes[BC_WIPES];
	struct bc_conversion conversion;
	struct bc_profile profiles[BC_PROFILES];
	uint8_t lock_digests[BC_LOCKS][BC_DIGEST_SIZE];
	uint8_t seal_nonce[BC_NONCE_SIZE];
	uint8_t seal_tag[BC_TAG_SIZE];
	uint8_t sealed[BC_SEALED_SIZE];
};

/*
 * Decodes the BC_HEADER_SIZE bytes found at @offset. @header is filled in whatever the class, but
 * its fields are within bounds only if it is valid. For an invalid one, *@fault says why.
 */
enum bc_header_class bc_header_decode(struct bc_header *header, const uint8_t *bytes,
				      uint64_t offset, const char **fault);
void bc_header_encode(const struct bc_header *header, uint8_t *bytes);

bool bc_header_has_magic(const uint8_t *bytes);
bool bc_header_checksum_holds(const uint8_t *bytes);
/* Makes an encoded header the copy for the band at @offset. */
void bc_header_place(uint8_t *bytes, uint64_t offset, bool backup);
/* Whether two encoded headers are copies of each other. */
bool bc_header_same(const uint8_t *one, const uint8_t *other);

void bc_lock_digest(const uint8_t *lock, uint8_t digest[BC_DIGEST_SIZE]);
bool bc_lock_matches(const uint8_t *lock, const uint8_t digest[BC_DIGEST_SIZE]);

/* rules.c. The checks return NULL, or the rule that is broken. */
const char *bc_header_check(const struct bc_header *header);
const char *bc_profile_check(const struct bc_profile *profile);
bool bc_is_sector_size(uint32_t size);
bool bc_header_is_keyless(const struct bc_header *header);
/* Has an unknown feature, which may give meaning to what is reserved. */
bool bc_header_is_relaxed(const struct bc_header *header);
uint64_t bc_band_offset(const struct bc_header *header, unsigned int band);
bool bc_is_band_offset(const struct bc_header *header, uint64_t offset);
uint64_t bc_data_end(const struct bc_header *header);

static inline bool bc_header_is_converting(const struct bc_header *header)
{
	return header->incompatible & BC_INCOMPATIBLE_CONVERTING;
}

/* The number of the first band that is part of the volume. */
static inline unsigned int bc_first_band(const struct bc_header *header)
{
	return header->conversion.flags & BC_CONVERSION_TAIL_ONLY ? 2 : 0;
}

#endif
