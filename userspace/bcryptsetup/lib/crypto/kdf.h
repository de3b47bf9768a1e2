/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The slow step from a secret to a lock key, and the choice of how slow. */
#ifndef BC_CRYPTO_KDF_H
#define BC_CRYPTO_KDF_H

#include "lib/codec/header.h"

#define BC_KDF_INPUT_SIZE 64
#define BC_KDF_OUTPUT_SIZE 64
#define BC_KDF_DEFAULT_MS 2000

/* What the user asked for. Zero leaves a value to us. */
struct bc_kdf_request {
	enum bc_kdf algorithm;
	uint32_t milliseconds;
	uint32_t iterations; /* taken as it is, with no timing and no floor */
	uint32_t memory_kib;
	uint32_t lanes;
};

/* -ENOMEM if this machine cannot hold the profile's memory; -EPROTONOSUPPORT for a later KDF. */
int bc_kdf_derive(uint8_t output[BC_KDF_OUTPUT_SIZE], const uint8_t input[BC_KDF_INPUT_SIZE],
		  const struct bc_profile *profile);

/* Finds a request that can never be met, without timing anything. */
int bc_kdf_check(const struct bc_kdf_request *request);
/* The costs that meet @request on this machine, and a fresh salt. */
int bc_kdf_tune(struct bc_profile *profile, const struct bc_kdf_request *request);
/* One of the BC_PROFILES @existing that is about as costly as @request, or else a new one. */
int bc_kdf_choose(struct bc_profile *profile, const struct bc_kdf_request *request,
		  const struct bc_profile *existing);

/* Roughly in proportion to the time taken, across algorithms. */
uint64_t bc_kdf_work(const struct bc_profile *profile);
const char *bc_kdf_name(uint32_t algorithm);

#endif
