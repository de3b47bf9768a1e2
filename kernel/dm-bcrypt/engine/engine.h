/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * AES over many sectors at once, for the kernel and for userspace.
 *
 * Nothing here allocates, does I/O, keeps global state or calls the kernel or libc. The kernel
 * must own the FPU around every call that takes an engine or a struct bcrypt_aes.
 *
 *	engine = bcrypt_engine_best(&scratch);		once; NULL if this CPU has none
 *	bcrypt_aes_init(&aes, engine, &params);		false if the cipher is not the engine's
 *	bcrypt_aes_crypt(&aes, BCRYPT_ENCRYPT, ...);	from any number of threads
 *
 * A struct bcrypt_aes holds round keys: its owner wipes it.
 */
#ifndef BCRYPT_ENGINE_H
#define BCRYPT_ENGINE_H

#include "iv.h"

#define BCRYPT_AES_BLOCK 16
#define BCRYPT_BATCH_SECTORS 32
#define BCRYPT_BATCH_AHEAD 16
#define BCRYPT_BATCH_ENTRIES (BCRYPT_BATCH_SECTORS + BCRYPT_BATCH_AHEAD)

enum bcrypt_direction {
	BCRYPT_DECRYPT,
	BCRYPT_ENCRYPT,
};

enum bcrypt_aes_mode {
	BCRYPT_AES_CBC,
	BCRYPT_AES_XTS,
};

enum bcrypt_cpu_feature {
	BCRYPT_CPU_AES = 1 << 0, /* AES-NI, or ARMv8's instructions */
	BCRYPT_CPU_VAES_AVX2 = 1 << 1,
	BCRYPT_CPU_VPCLMULQDQ = 1 << 2, /* some virtual CPUs have VAES without it */
	BCRYPT_CPU_AVX512 = 1 << 3,
	BCRYPT_CPU_SLOW_ZMM_LANES = 1 << 4,
	BCRYPT_CPU_PREFERS_YMM = 1 << 5, /* 512-bit vectors lower its clock, for all programs */
};

/* One name may have several forms, of which a CPU is offered at most one. */
struct bcrypt_engine {
	const char *name;
	const struct bcrypt_engine_ops *ops;
	unsigned int needs; /* all of these features */
	unsigned int unless; /* and none of these */
};

struct bcrypt_schedule {
	uint8_t keys[15][BCRYPT_AES_BLOCK];
	uint32_t rounds;
} __attribute__((aligned(16)));

struct bcrypt_aes {
	struct bcrypt_schedule data[2]; /* indexed by direction */
	struct bcrypt_schedule iv_key;
	struct bcrypt_schedule tweak_key;
	const struct bcrypt_engine_ops *ops;
	enum bcrypt_aes_mode mode;
	struct bcrypt_iv iv;
};

struct bcrypt_aes_params {
	enum bcrypt_aes_mode mode;
	const struct bcrypt_iv_method *iv_method;
	const uint8_t *key;
	size_t key_size; /* bytes: 16, 24 or 32, and twice that for XTS */
	const uint8_t *hashed_key; /* the key's digest, for BCRYPT_IV_HASHED_KEY */
	size_t hashed_key_size;
	unsigned int sector_size; /* 512, 1024, 2048 or 4096 */
	bool iv_large_sectors;
};

/* The two pointers are equal or do not overlap, and need no alignment. */
struct bcrypt_sector {
	const uint8_t *src;
	uint8_t *dst;
};

/*
 * Sectors with any numbers, anywhere in memory. The caller lists them in @sectors, and puts the
 * seeds of those to be converted in @ivs, with bcrypt_iv_seed(). It may list more than that: those
 * are prefetched, ready for the next batch.
 */
struct bcrypt_batch {
	uint8_t ivs[BCRYPT_BATCH_SECTORS][BCRYPT_AES_BLOCK];
	uint8_t tweaks[512];
	struct bcrypt_sector sectors[BCRYPT_BATCH_ENTRIES];
	size_t ahead; /* bytes from an entry to the one that is prefetched meanwhile */
} __attribute__((aligned(64)));

/* How many of the listed sectors one batch converts. */
static inline unsigned int bcrypt_batch_count(unsigned int listed)
{
	return listed < BCRYPT_BATCH_SECTORS ? listed : BCRYPT_BATCH_SECTORS;
}

/* Working memory for the known-answer test. It never holds a secret. */
struct bcrypt_selftest {
	struct bcrypt_aes aes;
	uint8_t data[2 * BCRYPT_BATCH_SECTORS * 512];
};

/* What the CPU has and the operating system has switched on: bits of enum bcrypt_cpu_feature. */
unsigned int bcrypt_cpu_features(void);

/* The engines that a CPU with @features can run, best first, then NULL. */
const struct bcrypt_engine *bcrypt_engine_at(unsigned int features, unsigned int index);

/* Runs known answers through every mode, key size and lane of @engine. */
bool bcrypt_engine_passes(const struct bcrypt_engine *engine, struct bcrypt_selftest *scratch);

/* The fastest engine that this CPU has and that passes, or NULL. */
const struct bcrypt_engine *bcrypt_engine_best(struct bcrypt_selftest *scratch);

/* Whether engines can run @params. Reads the sizes of the keys, but not the keys. */
bool bcrypt_aes_supports(const struct bcrypt_aes_params *params);

/* Expands the keys. Returns false, having written nothing, unless bcrypt_aes_supports(). */
bool bcrypt_aes_init(struct bcrypt_aes *aes, const struct bcrypt_engine *engine,
		     const struct bcrypt_aes_params *params);

/*
 * Converts up to BCRYPT_BATCH_SECTORS of the @listed sectors, which are at least one, and
 * overwrites their entries. Moves the others to the front of the list, and returns how many those
 * are.
 */
unsigned int bcrypt_aes_crypt_batch(const struct bcrypt_aes *aes, enum bcrypt_direction direction,
				    struct bcrypt_batch *batch, unsigned int listed);

/*
 * Converts @count sectors of the cipher's sector size. @position is that of the first one in
 * 512-byte units, whatever the sector size, with the table's IV offset already added.
 */
void bcrypt_aes_crypt(const struct bcrypt_aes *aes, enum bcrypt_direction direction, void *dst,
		      const void *src, size_t count, uint64_t position);

/* Bare ECB under the data key, the ceiling for benchmarks. @size is a multiple of 512. */
void bcrypt_aes_ecb_encrypt(const struct bcrypt_aes *aes, void *dst, const void *src, size_t size);

#endif
