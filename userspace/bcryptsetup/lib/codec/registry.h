/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ciphers that a header can name: format-spec/data.md. */
#ifndef BC_CODEC_REGISTRY_H
#define BC_CODEC_REGISTRY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BC_SUITE_NAME_SIZE 64

/* Registry values, as stored. */
struct bc_suite {
	uint16_t cipher;
	uint16_t mode;
	uint16_t iv_method;
	uint16_t iv_hash;
	uint16_t key_size;
};

/* These two return NULL on success, and otherwise what is wrong. */
const char *bc_suite_check(const struct bc_suite *suite);
/* @name is a dm-crypt cipher string. A @key_size of 0 picks the usual one. */
const char *bc_suite_parse(struct bc_suite *suite, const char *name, size_t key_size);

/* The rest take a suite that has passed the check. */
void bc_suite_name(const struct bc_suite *suite, char name[BC_SUITE_NAME_SIZE]);
/* Whether each byte of a sector's ciphertext depends on all of its cleartext. */
bool bc_suite_is_wide(const struct bc_suite *suite);
/* Why a new volume should not use @suite, or NULL. */
const char *bc_suite_weakness(const struct bc_suite *suite);

#endif
