// SPDX-License-Identifier: GPL-2.0-or-later
/* Which engines exist, and which of them this CPU can run. */
#include "ops.h"

#ifdef __x86_64__

/* aes-x86_64.S has these offsets as numbers. */
_Static_assert(offsetof(struct bcrypt_schedule, rounds) == 240, "KEY_ROUNDS");
_Static_assert(offsetof(struct bcrypt_batch, ivs) == 0, "BATCH_IVS");
_Static_assert(offsetof(struct bcrypt_batch, tweaks) == 512, "BATCH_TWEAKS");
_Static_assert(offsetof(struct bcrypt_batch, sectors) == 1024, "BATCH_SECTORS");
_Static_assert(sizeof(struct bcrypt_sector) == BCRYPT_AES_BLOCK, "one index for both arrays");

void bcrypt_x86_expand_key(struct bcrypt_schedule *out, const uint8_t *key, size_t size);
void bcrypt_x86_invert_key(struct bcrypt_schedule *out, const struct bcrypt_schedule *key);
bcrypt_ecb_fn bcrypt_xmm_ecb_encrypt, bcrypt_ymm_ecb_encrypt, bcrypt_zmm_ecb_encrypt;
bcrypt_sectors_fn bcrypt_xmm_xts_encrypt, bcrypt_ymm_xts_encrypt, bcrypt_zmm_xts_encrypt;
bcrypt_sectors_fn bcrypt_xmm_xts_decrypt, bcrypt_ymm_xts_decrypt, bcrypt_zmm_xts_decrypt;
bcrypt_sectors_fn bcrypt_xmm_cbc_decrypt, bcrypt_ymm_cbc_decrypt, bcrypt_zmm_cbc_decrypt;
bcrypt_sectors_fn bcrypt_xmm_cbc_encrypt1, bcrypt_xmm_cbc_encrypt2, bcrypt_xmm_cbc_encrypt4;
bcrypt_sectors_fn bcrypt_xmm_cbc_encrypt8, bcrypt_ymm_cbc_encrypt4, bcrypt_ymm_cbc_encrypt8;
bcrypt_sectors_fn bcrypt_ymm_cbc_encrypt16, bcrypt_zmm_cbc_encrypt16;

#define OPS(width, xts_width)                                                          \
	.expand_key = bcrypt_x86_expand_key, .invert_key = bcrypt_x86_invert_key,      \
	.ecb_encrypt = bcrypt_##width##_ecb_encrypt,                                   \
	.xts = { bcrypt_##xts_width##_xts_decrypt, bcrypt_##xts_width##_xts_encrypt }, \
	.cbc_decrypt = bcrypt_##width##_cbc_decrypt

/* A few CBC chains are bound by latency, not by width, so they run on narrower vectors. */
#define SIXTEEN_LANES(width)                                               \
	.cbc_encrypt = { bcrypt_xmm_cbc_encrypt1, bcrypt_xmm_cbc_encrypt2, \
			 bcrypt_ymm_cbc_encrypt4, bcrypt_ymm_cbc_encrypt8, \
			 bcrypt_##width##_cbc_encrypt16 },                 \
	.lanes_log2 = 4

static const struct bcrypt_engine_ops zmm_ops = { OPS(zmm, zmm), SIXTEEN_LANES(zmm) };
/* Zen 4 is slow to move single lanes of a 512-bit vector, and has as much AES at 256 bits. */
static const struct bcrypt_engine_ops zen4_ops = { OPS(zmm, zmm), SIXTEEN_LANES(ymm) };
static const struct bcrypt_engine_ops ymm_ops = { OPS(ymm, ymm), SIXTEEN_LANES(ymm) };
static const struct bcrypt_engine_ops ymm_cbc_ops = { OPS(ymm, xmm), SIXTEEN_LANES(ymm) };
static const struct bcrypt_engine_ops xmm_ops = {
	OPS(xmm, xmm),
	.cbc_encrypt = { bcrypt_xmm_cbc_encrypt1, bcrypt_xmm_cbc_encrypt2, bcrypt_xmm_cbc_encrypt4,
			 bcrypt_xmm_cbc_encrypt8 },
	.lanes_log2 = 3,
};

static const struct {
	struct bcrypt_engine engine;
	enum bcrypt_cpu_level last_level; /* above it, the engine has a better form */
} engines[] = {
	{ { "vaes-avx512", BCRYPT_CPU_ZEN4, &zen4_ops }, BCRYPT_CPU_HIGHEST },
	{ { "vaes-avx512", BCRYPT_CPU_VAES_AVX512, &zmm_ops }, BCRYPT_CPU_VAES_AVX512 },
	{ { "vaes-avx2", BCRYPT_CPU_VAES_AVX2, &ymm_ops }, BCRYPT_CPU_HIGHEST },
	{ { "vaes-avx2", BCRYPT_CPU_VAES_WITHOUT_CLMUL, &ymm_cbc_ops },
	  BCRYPT_CPU_VAES_WITHOUT_CLMUL },
	{ { "aesni", BCRYPT_CPU_AESNI, &xmm_ops }, BCRYPT_CPU_HIGHEST },
};

#define LEAF0_EBX_AMD 0x68747541U /* "Auth" of "AuthenticAMD" */
#define LEAF1_EAX_FAMILY 0x0ff00f00U
#define LEAF1_EAX_FAMILY_19H 0x00a00f00U /* with AVX-512, that is Zen 4 */
#define LEAF1_ECX_AESNI (1U << 25)
#define LEAF1_ECX_AVX (1U << 27 | 1U << 28) /* OSXSAVE, AVX */
#define LEAF7_EBX_AVX2 (1U << 5)
#define LEAF7_EBX_AVX512 (1U << 16 | 1U << 30) /* F, BW */
#define LEAF7_ECX_VAES (1U << 9)
#define LEAF7_ECX_VPCLMULQDQ (1U << 10)
#define XCR0_YMM 0x06U
#define XCR0_ZMM 0xe6U

struct cpuid_leaf {
	uint32_t eax, ebx, ecx, edx;
};

static struct cpuid_leaf read_leaf(uint32_t number)
{
	struct cpuid_leaf leaf;

	__asm__("cpuid"
		: "=a"(leaf.eax), "=b"(leaf.ebx), "=c"(leaf.ecx), "=d"(leaf.edx)
		: "a"(number), "c"(0));
	return leaf;
}

static bool has_all(uint32_t word, uint32_t bits)
{
	return (word & bits) == bits;
}

enum bcrypt_cpu_level bcrypt_cpu_level(void)
{
	struct cpuid_leaf leaf = read_leaf(1);
	uint32_t xcr0;

	if (!has_all(leaf.ecx, LEAF1_ECX_AESNI))
		return BCRYPT_CPU_NONE;
	if (!has_all(leaf.ecx, LEAF1_ECX_AVX) || read_leaf(0).eax < 7)
		return BCRYPT_CPU_AESNI;

	__asm__ volatile("xgetbv" : "=a"(xcr0) : "c"(0) : "edx");
	leaf = read_leaf(7);
	if (!has_all(xcr0, XCR0_YMM) || !has_all(leaf.ebx, LEAF7_EBX_AVX2) ||
	    !has_all(leaf.ecx, LEAF7_ECX_VAES))
		return BCRYPT_CPU_AESNI;
	if (!has_all(leaf.ecx, LEAF7_ECX_VPCLMULQDQ))
		return BCRYPT_CPU_VAES_WITHOUT_CLMUL;
	if (!has_all(xcr0, XCR0_ZMM) || !has_all(leaf.ebx, LEAF7_EBX_AVX512))
		return BCRYPT_CPU_VAES_AVX2;
	if (read_leaf(0).ebx == LEAF0_EBX_AMD &&
	    (read_leaf(1).eax & LEAF1_EAX_FAMILY) == LEAF1_EAX_FAMILY_19H)
		return BCRYPT_CPU_ZEN4;
	return BCRYPT_CPU_VAES_AVX512;
}

const struct bcrypt_engine *bcrypt_engine_at(enum bcrypt_cpu_level level, unsigned int index)
{
	for (size_t i = 0; i < sizeof(engines) / sizeof(engines[0]); i++)
		if (engines[i].engine.level <= level && level <= engines[i].last_level &&
		    index-- == 0)
			return &engines[i].engine;
	return NULL;
}

#else

enum bcrypt_cpu_level bcrypt_cpu_level(void)
{
	return BCRYPT_CPU_NONE;
}

const struct bcrypt_engine *bcrypt_engine_at(enum bcrypt_cpu_level level, unsigned int index)
{
	(void)level;
	(void)index;
	return NULL;
}

#endif
