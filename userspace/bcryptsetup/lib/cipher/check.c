// SPDX-License-Identifier: GPL-2.0-or-later
/* Trying a cipher out, before a volume is made that depends on it. */
#include <linux/if_alg.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/cipher/cipher.h"
#include "lib/cipher/spec.h"

static int round_trip(const struct bc_cipher *cipher, const char *text)
{
	uint8_t clear[BC_SECTOR], copy[BC_SECTOR];
	int err = bc_random(clear, sizeof(clear));

	if (!err)
		err = bc_cipher_crypt(cipher, BCRYPT_ENCRYPT, copy, clear, sizeof(clear), 0);
	if (!err)
		err = bc_cipher_crypt(cipher, BCRYPT_DECRYPT, copy, copy, sizeof(copy), 0);
	if (!err && memcmp(clear, copy, sizeof(clear)) != 0)
		return bc_fail(-EIO, "%s does not decrypt what it encrypts here", text);
	return err;
}

int bc_cipher_check_userspace(const char *text, size_t key_size)
{
	struct bc_layout layout = { .sector_size = BC_SECTOR };
	struct bc_cipher *cipher = NULL;
	int err = bc_secret_random(&layout.key, key_size);

	bc_text_copy(layout.cipher, sizeof(layout.cipher), text);
	if (!err)
		err = bc_cipher_new(&cipher, &layout);
	if (!err)
		err = round_trip(cipher, text);
	bc_cipher_free(cipher);
	bc_layout_clear(&layout);
	return err;
}

static bool name_algorithm(const struct bc_cipher_spec *spec, struct sockaddr_alg *address)
{
	char chained[BC_CIPHER_TEXT_MAX], *name = (char *)address->salg_name;

	if (spec->mode[0])
		bc_text_format(chained, sizeof(chained), "%s(%s)", spec->mode, spec->cipher);
	else
		bc_text_copy(chained, sizeof(chained), spec->cipher);
	if (spec->iv_hash[0])
		return bc_text_format(name, sizeof(address->salg_name), "essiv(%s,%s)", chained,
				      spec->iv_hash);
	return bc_text_copy(name, sizeof(address->salg_name), chained);
}

/* The kernel tests an algorithm when it registers it, so taking a key is proof enough. */
int bc_cipher_check_kernel(const char *text, size_t key_size)
{
	struct sockaddr_alg address = { .salg_family = AF_ALG, .salg_type = "skcipher" };
	struct bc_secret key = { 0 };
	struct bc_cipher_spec spec;
	int fd, err = bc_cipher_spec_parse(&spec, text);

	if (err)
		return err;
	if (spec.iv[0] && !bcrypt_iv_find(spec.iv))
		return bc_fail(-EOPNOTSUPP, "there is no IV method \"%s\"", spec.iv);
	fd = socket(AF_ALG, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return bc_fail(-EOPNOTSUPP, "this kernel cannot be asked about %s (no AF_ALG)",
			       text);
	err = bc_secret_random(&key, key_size);
	if (!err && (!name_algorithm(&spec, &address) ||
		     bind(fd, (struct sockaddr *)&address, sizeof(address)) ||
		     setsockopt(fd, SOL_ALG, ALG_SET_KEY, key.data, key.size)))
		err = bc_fail(-EOPNOTSUPP, "this kernel has no %s with a %zu-bit key", text,
			      key_size * 8);
	bc_secret_clear(&key);
	close(fd);
	return err;
}
