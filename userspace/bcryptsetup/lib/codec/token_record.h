/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a key's tokens need in order to give their secrets: format-spec/tokens.md. It lies in the
 * key's lock sector, and is read before anything is authenticated.
 */
#ifndef BC_CODEC_TOKEN_RECORD_H
#define BC_CODEC_TOKEN_RECORD_H

#include "lib/codec/header.h"

/* Its place in a lock sector. */
#define BC_TOKEN_RECORD_AT 424
#define BC_TOKEN_RECORD_MAX 3372
/* What precedes the body: the magic, a checksum, the slot, the profile and the body's size. */
#define BC_TOKEN_RECORD_HEAD 28

#define BC_TOKEN_SECRET_SIZE 32
#define BC_SHA256_SIZE 32
#define BC_PCRS 24
#define BC_PCR_HINT_SIZE 8
/* It tells which volumes the initramfs has opened. */
#define BC_BOOT_PCR 15
#define BC_TANG_URL_MAX 512
#define BC_TANG_THUMBPRINT_MAX 86

/* What a key may need. The tokens come first. */
enum bc_factor {
	BC_FACTOR_TPM2,
	BC_FACTOR_FIDO2,
	BC_FACTOR_TANG,
	BC_TOKEN_KINDS,
	BC_FACTOR_PASSPHRASE = BC_TOKEN_KINDS,
	BC_FACTOR_FILE,
	BC_FACTORS
};

#define BC_BYTES(max)              \
	struct {                   \
		size_t size;       \
		uint8_t data[max]; \
	}

struct bc_tpm2_part {
	uint32_t pcrs, signed_pcrs; /* a bit for each PCR of the SHA-256 bank */
	bool with_pin;
	struct bc_profile pin_profile;
	uint8_t storage_key[BC_SHA256_SIZE]; /* the digest in its name */
	uint8_t boot_value[BC_SHA256_SIZE]; /* what BC_BOOT_PCR may be, besides zero */
	uint8_t hints[BC_PCRS][BC_PCR_HINT_SIZE]; /* how each value of ->pcrs began */
	BC_BYTES(128) public_area;
	BC_BYTES(384) private_area;
	BC_BYTES(560) signing_key; /* RSA, as a SubjectPublicKeyInfo; empty without ->signed_pcrs */
};

struct bc_fido2_part {
	bool with_pin, with_touch, with_verification;
	uint8_t salt[BC_TOKEN_SECRET_SIZE];
	BC_BYTES(1023) credential;
};

struct bc_tang_part {
	char url[BC_TANG_URL_MAX + 1];
	char thumbprint[BC_TANG_THUMBPRINT_MAX + 1]; /* of the signing key; only to be shown */
	BC_BYTES(133) server_key, client_key; /* uncompressed points of P-256, P-384 or P-521 */
};

struct bc_token_record {
	uint8_t slot, profile; /* as in the sealed area, for a reader that has no key yet */
	uint8_t factors; /* a bit for each enum bc_factor */
	struct bc_tpm2_part tpm2;
	struct bc_fido2_part fido2;
	struct bc_tang_part tang;
};

static inline bool bc_token_needs(const struct bc_token_record *record, enum bc_factor factor)
{
	return record->factors >> factor & 1;
}

/* The size of the record in these BC_TOKEN_RECORD_MAX bytes, or 0 if its magic or checksum fails. */
size_t bc_token_record_size(const uint8_t *bytes);
/* Returns NULL, or the rule that is broken. */
const char *bc_token_record_decode(struct bc_token_record *record, const uint8_t *bytes);
/* Gives its size, and leaves the rest of the BC_TOKEN_RECORD_MAX bytes alone. 0 if it does not fit. */
size_t bc_token_record_encode(const struct bc_token_record *record, uint8_t *bytes);

/* Returns NULL, or what is wrong with @url. */
const char *bc_tang_url_fault(const char *url);
bool bc_is_tang_thumbprint(const char *text);
/* "tpm2", "fido2", "tang", "passphrase" or "file". */
const char *bc_factor_name(enum bc_factor factor);

#endif
