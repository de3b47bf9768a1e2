// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/cipher/key_test.h"

#include "base/error.h"
#include "lib/cipher/cipher.h"

/* Every file system writes here. Further on, an earlier volume's data would fit that one's key. */
#define SAMPLE_SIZE ((size_t)4096)

/* Among 512 random bytes, 511 pairs are equal, give or take 23. Base64 has 2,000, and text more. */
#define NOISE_PAIRS_MAX 700
#define PATTERN_PAIRS_MIN 1500

static unsigned int equal_pairs(const uint8_t *sector)
{
	unsigned int seen[256] = { 0 }, pairs = 0;

	for (size_t i = 0; i < BC_SECTOR; i++)
		pairs += seen[sector[i]]++;
	return pairs;
}

bool bc_bytes_are_patterned(const uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += BC_SECTOR)
		if (equal_pairs(bytes + at) >= PATTERN_PAIRS_MIN)
			return true;
	return false;
}

int bc_cipher_key_fits(const struct bc_layout *layout, struct bc_device *data)
{
	size_t size = MIN(layout->size, SAMPLE_SIZE);
	uint8_t *stored = bc_secret_alloc(2 * SAMPLE_SIZE), *clear;
	struct bc_cipher *cipher = NULL;
	int result;

	if (!stored)
		return -ENOMEM;
	clear = stored + SAMPLE_SIZE;
	result = bc_cipher_new(&cipher, layout) ?: bc_layout_read(layout, data, stored, size, 0);
	if (!result)
		result = bc_cipher_crypt(cipher, BCRYPT_DECRYPT, clear, stored, size, 0);
	/* A pattern in the ciphertext, such as a hole's zeros, shows through CBC under any key. */
	for (size_t at = 0; !result && at < size; at += BC_SECTOR)
		result = equal_pairs(stored + at) <= NOISE_PAIRS_MAX &&
			 equal_pairs(clear + at) >= PATTERN_PAIRS_MIN;
	bc_cipher_free(cipher);
	bc_secret_free(stored);
	return result;
}
