// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * BitLocker's mode in Windows Vista and 7, from Ferguson's "AES-CBC + Elephant diffuser" (2006).
 * The cleartext is XORed with a sector key, which the second half of the key makes. It then goes
 * through the diffusers A and B, and through the cipher under an eboiv IV.
 */
#include <crypto/algapi.h>
#include <linux/bitops.h>

#include "generic_cipher.h"

#define SECTOR_KEY_SIZE 32

struct elephant {
	struct crypto_skcipher *aes;
};

/* Undoing a cycle adds to each word in turn two others, at these distances from it. */
struct diffuser {
	unsigned int cycles;
	int plain, rotated;
	u8 rotations[4];
};

static const struct diffuser diffuser_a = { 5, -2, -5, { 9, 0, 13, 0 } };
static const struct diffuser diffuser_b = { 3, 2, 5, { 0, 10, 0, 25 } };

/* @count is a power of two. */
static u32 term(const struct diffuser *diffuser, const __le32 *words, unsigned int count,
		unsigned int i)
{
	u32 plain = le32_to_cpu(words[(i + diffuser->plain) & (count - 1)]);
	u32 rotated = le32_to_cpu(words[(i + diffuser->rotated) & (count - 1)]);

	return plain ^ rol32(rotated, diffuser->rotations[i % 4]);
}

static void diffuse(const struct diffuser *diffuser, __le32 *words, unsigned int count)
{
	for (unsigned int i = diffuser->cycles * count; i--;)
		le32_add_cpu(&words[i & (count - 1)], -term(diffuser, words, count, i));
}

static void undiffuse(const struct diffuser *diffuser, __le32 *words, unsigned int count)
{
	for (unsigned int i = 0; i < diffuser->cycles * count; i++)
		le32_add_cpu(&words[i & (count - 1)], term(diffuser, words, count, i));
}

static int elephant_init(struct bcrypt_generic *cipher, char **error)
{
	struct elephant *elephant = cipher->rare_state;
	struct crypto_skcipher *aes;
	int err = bcrypt_generic_check_eboiv(cipher, error);

	if (err)
		return err;
	cipher->key.parts = 2;
	cipher->key.extra_size = cipher->key.size / 2;
	aes = crypto_alloc_skcipher("ecb(aes)", 0, CRYPTO_ALG_ALLOCATES_MEMORY);
	if (IS_ERR(aes)) {
		*error = "elephant needs the kernel's AES in ECB mode";
		return PTR_ERR(aes);
	}
	elephant->aes = aes;
	bcrypt_generic_make_room_for(cipher, aes);
	return 0;
}

static void elephant_destroy(void *state)
{
	crypto_free_skcipher(((struct elephant *)state)->aes);
}

static int elephant_set_key(struct bcrypt_generic *cipher, const u8 *key)
{
	const struct elephant *elephant = cipher->rare_state;
	unsigned int size = cipher->key.extra_size;

	return crypto_skcipher_setkey(elephant->aes, key + cipher->key.size - size, size);
}

/* The sector key is its byte offset, encrypted once as it is and once with the top bit set. */
static int apply_sector_key(struct bcrypt_generic_job *job)
{
	const struct elephant *elephant = job->cipher->rare_state;
	unsigned int size = job->cipher->iv.sector_size;
	__le64 *blocks = (__le64 *)job->scratch;
	int err;

	blocks[0] = blocks[2] = cpu_to_le64(job->number * size);
	blocks[1] = 0;
	blocks[3] = cpu_to_le64(BIT_ULL(63));
	err = bcrypt_generic_encrypt_scratch(job, elephant->aes, SECTOR_KEY_SIZE);
	for (unsigned int done = 0; done < size; done += SECTOR_KEY_SIZE)
		crypto_xor(job->data + done, job->scratch, SECTOR_KEY_SIZE);
	return err;
}

static int elephant_before(struct bcrypt_generic_job *job)
{
	unsigned int count = job->cipher->iv.sector_size / sizeof(__le32);

	if (job->encrypt) {
		int err = apply_sector_key(job);

		if (err)
			return err;
		diffuse(&diffuser_a, (__le32 *)job->data, count);
		diffuse(&diffuser_b, (__le32 *)job->data, count);
	}
	return bcrypt_generic_make_eboiv(job);
}

static int elephant_after(struct bcrypt_generic_job *job)
{
	unsigned int count = job->cipher->iv.sector_size / sizeof(__le32);

	if (job->encrypt)
		return 0;
	undiffuse(&diffuser_b, (__le32 *)job->data, count);
	undiffuse(&diffuser_a, (__le32 *)job->data, count);
	return apply_sector_key(job);
}

const struct bcrypt_rare_iv bcrypt_elephant = {
	.name = "elephant",
	.state_size = sizeof(struct elephant),
	.init = elephant_init,
	.destroy = elephant_destroy,
	.set_key = elephant_set_key,
	.before = elephant_before,
	.after = elephant_after,
};
