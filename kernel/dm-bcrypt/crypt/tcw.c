// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The CBC mode of TrueCrypt before 4.1. The key ends in two seeds, and the sector's number is
 * XORed into every 64 bits of each. The first is then the IV. The second is folded into 64 bits,
 * which are XORed over the whole ciphertext.
 */
#include <linux/blkdev.h>
#include <linux/crc32.h>

#include "generic_cipher.h"

struct tcw {
	__le64 iv_seed[BCRYPT_GENERIC_MAX_IV / sizeof(__le64)];
	__le32 whitening_seed[4];
};

static int tcw_init(struct bcrypt_generic *cipher, char **error)
{
	cipher->key.parts += 2;
	cipher->key.extra_size = cipher->iv.size + sizeof_field(struct tcw, whitening_seed);
	if (cipher->iv.sector_size != SECTOR_SIZE) {
		*error = "tcw needs 512-byte sectors";
		return -EINVAL;
	}
	if (cipher->key.size <= cipher->key.extra_size) {
		*error = "Key is too short for tcw";
		return -EINVAL;
	}
	return 0;
}

static int tcw_set_key(struct bcrypt_generic *cipher, const u8 *key)
{
	const u8 *seeds = key + cipher->key.size - cipher->key.extra_size;
	struct tcw *tcw = cipher->rare_state;

	memcpy(tcw->iv_seed, seeds, cipher->iv.size);
	memcpy(tcw->whitening_seed, seeds + cipher->iv.size, sizeof(tcw->whitening_seed));
	return 0;
}

static u32 checksum(__le32 seed, u32 number)
{
	__le32 word = seed ^ cpu_to_le32(number);
	u32 sum = crc32_le(0, (const u8 *)&word, sizeof(word));

	memzero_explicit(&word, sizeof(word));
	return sum;
}

static void whiten(struct bcrypt_generic_job *job)
{
	const __le32 *seed = ((const struct tcw *)job->cipher->rare_state)->whitening_seed;
	u32 low = lower_32_bits(job->number), high = upper_32_bits(job->number);
	__le64 mask = cpu_to_le64((checksum(seed[0], low) ^ checksum(seed[3], high)) |
				  (u64)(checksum(seed[1], high) ^ checksum(seed[2], low)) << 32);

	for (unsigned int i = 0; i < SECTOR_SIZE / sizeof(mask); i++)
		((__le64 *)job->data)[i] ^= mask;
}

static int tcw_before(struct bcrypt_generic_job *job)
{
	const struct tcw *tcw = job->cipher->rare_state;

	for (unsigned int i = 0; i < ARRAY_SIZE(tcw->iv_seed); i++)
		((__le64 *)job->iv)[i] = tcw->iv_seed[i] ^ cpu_to_le64(job->number);
	if (!job->encrypt)
		whiten(job);
	return 0;
}

static int tcw_after(struct bcrypt_generic_job *job)
{
	if (job->encrypt)
		whiten(job);
	return 0;
}

const struct bcrypt_rare_iv bcrypt_tcw = {
	.name = "tcw",
	.state_size = sizeof(struct tcw),
	.init = tcw_init,
	.set_key = tcw_set_key,
	.before = tcw_before,
	.after = tcw_after,
};
