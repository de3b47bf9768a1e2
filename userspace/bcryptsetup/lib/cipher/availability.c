// SPDX-License-Identifier: GPL-2.0-or-later
/* Trying a cipher out, before a volume is made that depends on it. */
#include <linux/if_alg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "lib/cipher/cipher.h"
#include "lib/cipher/spec.h"

int bc_cipher_check_userspace(const char *text, size_t key_size)
{
	struct bc_layout layout = { .sector_size = BC_SECTOR };
	struct bc_cipher *cipher = NULL;
	int err = bc_secret_random(&layout.key, key_size);

	bc_text_copy(layout.cipher, sizeof(layout.cipher), text);
	if (!err)
		err = bc_cipher_new(&cipher, &layout);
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

bool bc_cipher_socket_is_limited(void)
{
	FILE *setting = fopen("/proc/sys/crypto/af_alg_restrict", "re");
	bool limited = setting && fgetc(setting) != '0';

	if (setting)
		fclose(setting);
	return limited;
}

/*
 * The kernel tests an algorithm when it registers it, so taking a key is proof enough.
 * -ENOSYS, with no message, if the socket does not tell.
 */
static int ask_socket(const struct bc_cipher_spec *spec, size_t key_size)
{
	struct sockaddr_alg address = { .salg_family = AF_ALG, .salg_type = "skcipher" };
	int err, fd = socket(AF_ALG, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct bc_secret key = { 0 };

	if (fd < 0)
		return -ENOSYS;
	if (!name_algorithm(spec, &address))
		err = -EOPNOTSUPP;
	else if (bind(fd, (struct sockaddr *)&address, sizeof(address)))
		/* A name that is not allowed gives the same error as one that does not exist. */
		err = bc_cipher_socket_is_limited() ? -ENOSYS : -EOPNOTSUPP;
	else
		err = bc_secret_random(&key, key_size);
	if (!err && setsockopt(fd, SOL_ALG, ALG_SET_KEY, key.data, key.size))
		err = -EOPNOTSUPP;
	bc_secret_clear(&key);
	close(fd);
	return err;
}

/*
 * The kernel loads a part by this alias. modprobe knows those of built-in parts too. Only its exit
 * status counts; libkmod is not in the static build.
 */
static bool is_listed(const char *part)
{
	char alias[BC_CIPHER_TEXT_MAX];

	bc_text_format(alias, sizeof(alias), "crypto-%s", part);
	return !bc_process_run((const char *const[]){ "modprobe", "-nq", alias, NULL });
}

static int find_part(const char *part, const char *text)
{
	if (!*part || is_listed(part))
		return 0;
	/* Every kernel has AES, so it is modprobe or its lists that are missing. */
	if (!is_listed("aes"))
		return bc_fail(-EOPNOTSUPP,
			       "this kernel cannot be asked about %s, through AF_ALG or modprobe",
			       text);
	return bc_fail(-EOPNOTSUPP, "this kernel has no %s, which %s needs", part, text);
}

/* This cannot tell which key sizes they take; the format's registry knows those. */
static int find_parts(struct bc_cipher_spec *spec, const char *text)
{
	char *ciphers = spec->cipher;
	int err = find_part(spec->mode, text);

	while (!err && ciphers)
		err = find_part(strsep(&ciphers, ","), text);
	if (!err && spec->iv_hash[0])
		err = find_part("essiv", text) ?: find_part(spec->iv_hash, text);
	return err;
}

int bc_cipher_check_kernel(const char *text, size_t key_size)
{
	struct bc_cipher_spec spec;
	int err = bc_cipher_spec_parse(&spec, text);

	if (err)
		return err;
	if (spec.iv[0] && !bcrypt_iv_find(spec.iv))
		return bc_fail(-EOPNOTSUPP, "there is no IV method \"%s\"", spec.iv);
	bc_debug("asking the kernel whether it has %s", text);
	err = ask_socket(&spec, key_size);
	if (err == -EOPNOTSUPP)
		return bc_fail(err, "this kernel has no %s with a %zu-bit key", text, key_size * 8);
	return err == -ENOSYS ? find_parts(&spec, text) : err;
}
