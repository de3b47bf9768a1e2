// SPDX-License-Identifier: GPL-2.0-or-later
/* To add an IV method, write one SEED() and one line of methods[]. */
#include "iv.h"

static inline void put_le64(uint8_t *out, uint64_t value)
{
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
	value = __builtin_bswap64(value);
#endif
	__builtin_memcpy(out, &value, sizeof(value));
}

static inline void put_be64(uint8_t *out, uint64_t value)
{
	put_le64(out, __builtin_bswap64(value));
}

static inline __attribute__((always_inline)) void
seed_each(const struct bcrypt_iv iv, uint8_t *out, unsigned int count, uint64_t position,
	  void (*seed)(const struct bcrypt_iv *iv, uint8_t *out, uint64_t number))
{
	unsigned int step = iv.sector_size / 512;
	unsigned int shift = iv.large_sectors ? (unsigned int)__builtin_ctz(step) : 0;

	for (; count; count--, out += iv.size, position += step) {
		/* AES gets two stores; a general loop would cost it several percent. */
		if (iv.size == 16) {
			put_le64(out, 0);
			put_le64(out + 8, 0);
		} else {
			for (unsigned int i = 0; i < iv.size; i++)
				((volatile uint8_t *)out)[i] =
					0; /* volatile: not a call to memset */
		}
		seed(&iv, out, position >> shift);
	}
}

/*
 * The body writes the seed of sector @number into the zeroed @out. It is inlined into a loop,
 * because an indirect call for each sector would cost a quarter of the sector's AES.
 */
#define SEED(name)                                                                         \
	static void name##_one(const struct bcrypt_iv *iv, uint8_t *out, uint64_t number); \
	static void name(const struct bcrypt_iv *iv, uint8_t *out, unsigned int count,     \
			 uint64_t position)                                                \
	{                                                                                  \
		seed_each(*iv, out, count, position, name##_one);                          \
	}                                                                                  \
	static inline void name##_one(const struct bcrypt_iv *iv __attribute__((unused)),  \
				      uint8_t *out, uint64_t number __attribute__((unused)))

SEED(seed_zero)
{
	put_le64(out, 0);
}

SEED(seed_le32)
{
	put_le64(out, (uint32_t)number);
}

SEED(seed_le64)
{
	put_le64(out, number);
}

SEED(seed_be64)
{
	put_be64(out + iv->size - 8, number);
}

/* Counts cipher blocks, from one. */
SEED(seed_block_count)
{
	put_be64(out + iv->size - 8, number * (512 / iv->block_size) + 1);
}

/* A true byte offset only with 512-byte or large sectors; dm-crypt multiplies regardless. */
SEED(seed_byte_offset)
{
	put_le64(out, number * iv->sector_size);
}

static const struct bcrypt_iv_method methods[] = {
	{ "null", seed_zero, BCRYPT_IV_NO_KEY, 0, false },
	{ "plain", seed_le32, BCRYPT_IV_NO_KEY, 0, false },
	{ "plain64", seed_le64, BCRYPT_IV_NO_KEY, 0, false },
	{ "plain64be", seed_be64, BCRYPT_IV_NO_KEY, 0, false },
	{ "benbi", seed_block_count, BCRYPT_IV_NO_KEY, 0, false },
	{ "essiv", seed_le64, BCRYPT_IV_HASHED_KEY, 1, false },
	{ "eboiv", seed_byte_offset, BCRYPT_IV_DATA_KEY, 1, false },
	{ "encblkno1", seed_le64, BCRYPT_IV_DATA_KEY, 1, true },
	{ "encblkno8", seed_le64, BCRYPT_IV_DATA_KEY, 8, true },
};

static bool same_name(const char *a, const char *b)
{
	for (; *a && *a == *b; a++)
		b++;
	return *a == *b;
}

const struct bcrypt_iv_method *bcrypt_iv_find(const char *name)
{
	for (size_t i = 0; i < sizeof(methods) / sizeof(methods[0]); i++)
		if (same_name(methods[i].name, name))
			return &methods[i];
	return NULL;
}
