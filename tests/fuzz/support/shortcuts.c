// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Quick stand-ins for the calls that took most of each run of the volume fuzzer, put in their place
 * by the linker's --wrap. This file is built without coverage or sanitizer checks of its own.
 */
#include "shortcuts.h"

#include <sanitizer/asan_interface.h>

#include <openssl/sha.h>

#include "../fuzz.h"
#include "lib/codec/header.h"
#include "lib/codec/salvage.h"

#define LARGE (128 * BC_KIB) /* above this, ASan maps fresh pages for each allocation */
#define BUFFERS 48
#define BUFFER_ROOM (BC_MIB + 4096) /* so that even the largest has poison after it */
#define DIGESTS 4096
#define LOCK_SALVAGES 4 /* in a run */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__real_bc_device_buffer(size_t size), *__wrap_bc_device_buffer(size_t size);
void __real_free(void *memory), __wrap_free(void *memory);
uint8_t *__real_SHA256(const uint8_t *text, size_t size, uint8_t *digest);
uint8_t *__wrap_SHA256(const uint8_t *text, size_t size, uint8_t *digest);
int __wrap_bc_random(void *buffer, size_t size);
bool __real_bc_salvage(const struct bc_salvage *job, uint8_t *block);
bool __wrap_bc_salvage(const struct bc_salvage *job, uint8_t *block);

static _Alignas(4096) uint8_t buffers[BUFFERS][BUFFER_ROOM];
static size_t sizes[BUFFERS]; /* 0 while free */
static uint64_t random_state;
static unsigned int lock_salvages;

/* With the usual 256 MiB of quarantine, each allocation touches pages that are new or cold. */
const char *__asan_default_options(void)
{
	return "quarantine_size_mb=8:malloc_context_size=6";
}

/* Poisoned as ASan's own are, so overruns are still seen, and uses after free until it is reused. */
void *__wrap_bc_device_buffer(size_t size)
{
	static bool poisoned[BUFFERS];
	size_t i = 0;

	if (size <= LARGE || size > BC_MIB)
		return __real_bc_device_buffer(size);
	while (sizes[i])
		REQUIRE(++i < BUFFERS); /* or they leak */
	if (!poisoned[i])
		__asan_poison_memory_region(buffers[i], BUFFER_ROOM);
	poisoned[i] = true;
	sizes[i] = size;
	__asan_unpoison_memory_region(buffers[i], size);
	return memset(buffers[i], 0, size);
}

void __wrap_free(void *memory)
{
	size_t i = ((uintptr_t)memory - (uintptr_t)buffers) / BUFFER_ROOM;

	if (i >= BUFFERS) {
		__real_free(memory);
		return;
	}
	REQUIRE(memory == buffers[i] && sizes[i]);
	__asan_poison_memory_region(memory, sizes[i]);
	sizes[i] = 0;
}

/* The same few lock sectors are hashed thousands of times in a run. */
uint8_t *__wrap_SHA256(const uint8_t *text, size_t size, uint8_t *digest)
{
	static struct {
		bool used;
		uint8_t text[BC_LOCK_SIZE], digest[SHA256_DIGEST_LENGTH];
	} known[DIGESTS];
	size_t i;

	if (size != BC_LOCK_SIZE)
		return __real_SHA256(text, size, digest);
	i = (text[0] << 8 | text[1]) % DIGESTS;
	if (!known[i].used || memcmp(known[i].text, text, size) != 0) {
		memcpy(known[i].text, text, size);
		known[i].used = __real_SHA256(text, size, known[i].digest);
	}
	return memcpy(digest, known[i].digest, SHA256_DIGEST_LENGTH);
}

/* Marsaglia's xorshift. Nobody reads the filler of a band, so that is left as it is. */
int __wrap_bc_random(void *buffer, size_t size)
{
	for (size_t at = 0; size <= BC_LOCK_FIELD_SIZE && at < size; at++) {
		random_state ^= random_state << 13;
		random_state ^= random_state >> 7;
		random_state ^= random_state << 17;
		((uint8_t *)buffer)[at] = (uint8_t)random_state;
	}
	return 0;
}

/* Each of 64 locks can take thousands of tries. After a few, the others count as lost. */
bool __wrap_bc_salvage(const struct bc_salvage *job, uint8_t *block)
{
	if (job->size == BC_LOCK_SIZE && ++lock_salvages > LOCK_SALVAGES)
		return false;
	return __real_bc_salvage(job, block);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void fuzz_start_run(uint64_t seed)
{
	lock_salvages = 0;
	random_state = seed * 0x9e3779b97f4a7c15;
}
