// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * We decrypt the header ourselves, because libcryptsetup does not tell the volume's size, and a
 * mapping to the end of the device would cover the backup headers. It also gives up at the first
 * wrong guess on a kernel without AF_ALG. It is left the cascades, and the volumes from before
 * TrueCrypt 6.
 */
#include "lib/foreign/tcrypt_unlock.h"

#include <linux/if_alg.h>
#include <openssl/evp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/cipher/cipher.h"
#include "lib/cipher/openssl.h"
#include "lib/foreign/libcryptsetup.h"
#include "lib/foreign/tcrypt_delegate.h"
#include "lib/foreign/tcrypt_header.h"
#include "lib/foreign/tcrypt_pool.h"
#include "lib/crypto/memory_hard.h"

#define HEADER_SPACING (64 * BC_KIB)
#define OLD_HIDDEN_FROM_END 1536
#define OLD_SIZE_MIN (19 * BC_KIB)

/* Enough for three ciphers. Argon2 hashes the length too, so asking for less gives another key. */
#define ARGON2_OUTPUT_SIZE (3 * BC_TCRYPT_KEY_SIZE)
#define ARGON2_PIM_DEFAULT 12
#define ARGON2_PIM_FULL 31 /* here the memory reaches 1 GiB, and only the passes grow further */

/* PBKDF2, the cheapest first. */
static const struct kdf {
	const char *hash; /* as both --hash and OpenSSL spell it */
	int iterations;
	bool veracrypt;
} kdfs[] = {
	{ "sha512", 1000, false },     { "ripemd160", 2000, false },
	{ "whirlpool", 1000, false },  { "sha512", 500000, true },
	{ "sha256", 500000, true },    { "blake2s-256", 500000, true },
	{ "whirlpool", 500000, true }, { "ripemd160", 655331, true },
};

static const char *const ciphers[] = { "aes", "serpent", "twofish", "camellia", "kuznyechik" };

/* It lies in locked memory. */
struct attempt {
	uint8_t sector[BC_SECTOR]; /* the salt, then the encrypted header */
	uint8_t password[BC_TCRYPT_PASSWORD_MAX];
	size_t password_size;
	uint8_t key[ARGON2_OUTPUT_SIZE]; /* one cipher takes the first BC_TCRYPT_KEY_SIZE bytes */
	uint8_t clear[BC_SECTOR];
	struct bc_tcrypt_header header;
	const char *cipher;
};

static int make_password(struct attempt *attempt, const struct bc_tcrypt_request *request)
{
	size_t size = request->passphrase.size;

	if (size > sizeof(attempt->password))
		return bc_fail(-EKEYREJECTED,
			       "%s: a TrueCrypt or VeraCrypt passphrase has at most %zu bytes",
			       request->header->path, sizeof(attempt->password));
	memcpy(attempt->password, request->passphrase.data, size);
	attempt->password_size = bc_tcrypt_pool_apply(&request->pool, attempt->password, size);
	return 0;
}

static int read_sector(struct attempt *attempt, const struct bc_tcrypt_request *request)
{
	struct bc_device *device = request->header;
	uint64_t offset = request->hidden ? HEADER_SPACING : 0;

	/* Before TrueCrypt 6 the hidden header lay near the end, and a volume could be this small. */
	if (request->hidden && !request->backup && device->size >= OLD_SIZE_MIN &&
	    device->size < offset + BC_SECTOR)
		offset = device->size - OLD_HIDDEN_FROM_END;
	if (device->size < (request->backup ? 2 * HEADER_SPACING : offset + BC_SECTOR))
		return bc_fail(-ENODEV, "%s is too small for a TrueCrypt or VeraCrypt volume",
			       device->path);
	if (request->backup)
		offset += device->size - 2 * HEADER_SPACING;
	return bc_device_read(device, attempt->sector, BC_SECTOR, offset);
}

static bool derive_key(struct attempt *attempt, const struct kdf *kdf, uint32_t pim)
{
	int iterations = pim ? 15000 + 1000 * (int)pim : kdf->iterations;

	bc_debug("trying PBKDF2 with %s and %d iterations", kdf->hash, iterations);
	return bc_openssl_pbkdf2((struct bc_secret){ attempt->key, BC_TCRYPT_KEY_SIZE },
				 (struct bc_secret){ attempt->password, attempt->password_size },
				 attempt->sector, BC_TCRYPT_SALT_SIZE, kdf->hash, iterations);
}

/* The header is XTS data unit 0. Blocks do not chain, so filling it up to a sector does no harm. */
static bool decrypt_here(struct attempt *attempt, const char *name)
{
	struct bc_layout layout = {
		.key = { attempt->key, BC_TCRYPT_KEY_SIZE },
		.sector_size = BC_SECTOR,
	};
	struct bc_cipher *cipher = NULL;
	bool decrypted;

	bc_text_format(layout.cipher, sizeof(layout.cipher), "%s-xts-plain64", name);
	memcpy(attempt->clear, attempt->sector + BC_TCRYPT_SALT_SIZE, BC_TCRYPT_HEADER_SIZE);
	decrypted = !bc_cipher_new(&cipher, &layout) &&
		    !bc_cipher_crypt(cipher, BCRYPT_DECRYPT, attempt->clear, attempt->clear,
				     BC_SECTOR, 0);
	bc_cipher_free(cipher);
	return decrypted;
}

/* For the ciphers that OpenSSL lacks. A new AF_ALG socket decrypts, with an IV of zeros. */
static bool decrypt_in_kernel(struct attempt *attempt, const char *name)
{
	struct sockaddr_alg address = { .salg_family = AF_ALG, .salg_type = "skcipher" };
	int session = -1, fd = socket(AF_ALG, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	bool decrypted;

	if (fd < 0)
		return false;
	bc_text_format((char *)address.salg_name, sizeof(address.salg_name), "xts(%s)", name);
	if (!bind(fd, (struct sockaddr *)&address, sizeof(address)) &&
	    !setsockopt(fd, SOL_ALG, ALG_SET_KEY, attempt->key, BC_TCRYPT_KEY_SIZE))
		session = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
	close(fd);
	if (session < 0)
		return false;
	decrypted = write(session, attempt->sector + BC_TCRYPT_SALT_SIZE, BC_TCRYPT_HEADER_SIZE) ==
			    BC_TCRYPT_HEADER_SIZE &&
		    read(session, attempt->clear, BC_TCRYPT_HEADER_SIZE) == BC_TCRYPT_HEADER_SIZE;
	close(session);
	return decrypted;
}

static bool try_ciphers(struct attempt *attempt, const char *only)
{
	for (size_t i = 0; i < ARRAY_SIZE(ciphers); i++) {
		const char *name = attempt->cipher = ciphers[i];

		if ((!only || bc_text_after(only, name)) &&
		    (decrypt_here(attempt, name) || decrypt_in_kernel(attempt, name)) &&
		    bc_tcrypt_header_parse(&attempt->header, attempt->clear))
			return true;
	}
	return false;
}

static bool try_kdfs(struct attempt *attempt, const struct bc_tcrypt_request *request,
		     bool veracrypt)
{
	for (const struct kdf *kdf = kdfs; kdf < kdfs + ARRAY_SIZE(kdfs); kdf++)
		if ((!request->hash || !strcmp(request->hash, kdf->hash)) &&
		    kdf->veracrypt == veracrypt && derive_key(attempt, kdf, request->pim) &&
		    try_ciphers(attempt, request->cipher))
			return true;
	return false;
}

static bool is_argon2(const char *hash)
{
	return !strcmp(hash, "argon2id") || !strcmp(hash, "argon2");
}

static struct bc_argon2_cost argon2_cost(uint32_t pim)
{
	uint32_t level = pim ?: ARGON2_PIM_DEFAULT, steps = MIN(level, ARGON2_PIM_FULL) - 1;

	return (struct bc_argon2_cost){
		.passes = 3 + steps / 3 + (level - 1 - steps),
		.memory_kib = (64 + 32 * steps) * 1024,
		.lanes = 1,
	};
}

/* -EKEYREJECTED, with no message, if the header does not open. */
static int try_argon2(struct attempt *attempt, const struct bc_tcrypt_request *request)
{
	struct bc_argon2_cost cost = argon2_cost(request->pim);
	int err;

	if (request->hash && !is_argon2(request->hash))
		return -EKEYREJECTED;
	/* Such a PIM is usual with PBKDF2, where it costs a second. */
	if (!request->hash && request->pim > ARGON2_PIM_FULL)
		bc_warn("%s: no PBKDF2 header opens with this secret; trying Argon2id, which at "
			"this PIM makes %u passes over 1 GiB",
			request->header->path, cost.passes);
	err = bc_argon2id((struct bc_secret){ attempt->key, sizeof(attempt->key) },
			  (struct bc_secret){ attempt->password, attempt->password_size },
			  attempt->sector, BC_TCRYPT_SALT_SIZE, cost);
	return err ?: try_ciphers(attempt, request->cipher) ? 0 : -EKEYREJECTED;
}

static int check_hash(const char *hash)
{
	/* Only libcryptsetup tries the last two. */
	if (!hash || is_argon2(hash) || !strcmp(hash, "sha1") || !strcmp(hash, "stribog512"))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(kdfs); i++)
		if (!strcmp(hash, kdfs[i].hash))
			return 0;
	return bc_fail(-EINVAL,
		       "{hash} %s is not supported for tcrypt; leave it out, or give sha512, "
		       "sha256, blake2s-256, whirlpool, ripemd160, sha1, stribog512 or argon2id",
		       hash);
}

static int try_library(const struct attempt *attempt, const struct bc_tcrypt_request *request,
		       bool veracrypt, struct bc_layout *layout)
{
	/* The key files are in it already. */
	const struct bc_secret password = { (uint8_t *)attempt->password, attempt->password_size };

	return bc_tcrypt_delegate(request, &password, veracrypt, layout);
}

static int describe(const struct attempt *attempt, const struct bc_tcrypt_request *request,
		    struct bc_layout *layout)
{
	const struct bc_tcrypt_header *header = &attempt->header;
	int err;

	if (header->old) {
		err = try_library(attempt, request, header->veracrypt, layout);
		if (err != -EKEYREJECTED)
			return err;
	}
	if (header->obstacle)
		return bc_fail(-EPROTONOSUPPORT, "%s has %s, which is not supported; use %s",
			       request->header->path, header->obstacle,
			       header->veracrypt ? "VeraCrypt" : "TrueCrypt or cryptsetup");
	/* The unit of encryption is 512 bytes, whatever sector size the header gives the disk. */
	*layout = (struct bc_layout){
		.type = "tcrypt",
		.sector_size = BC_SECTOR,
		.iv_offset = header->offset / BC_SECTOR,
		.offset = header->offset,
		.size = header->size,
	};
	bc_text_format(layout->cipher, sizeof(layout->cipher), "%s-xts-plain64", attempt->cipher);
	err = bc_foreign_fit(layout, request->data);
	return err ? err :
		     bc_secret_copy(&layout->key, attempt->clear + BC_TCRYPT_KEY_OFFSET,
				    BC_TCRYPT_KEY_SIZE);
}

static int fail_for_memory(const struct bc_tcrypt_request *request)
{
	return bc_fail(-ENOMEM, "%s: %sVeraCrypt's Argon2id needs %s of memory; free some%s",
		       request->header->path,
		       request->hash ? "" : "no PBKDF2 header opens with this secret, and ",
		       bc_size_text(argon2_cost(request->pim).memory_kib * BC_KIB).text,
		       request->hash ? "" : ", or check the passphrase, key files and PIM");
}

/* The cheapest first. Argon2id comes late, so that few other volumes need its memory. */
static int open_header(struct attempt *attempt, const struct bc_tcrypt_request *request,
		       struct bc_layout *layout)
{
	int verdict, err;

	if (!request->pim) {
		if (try_kdfs(attempt, request, false))
			return describe(attempt, request, layout);
		err = try_library(attempt, request, false, layout);
		if (err != -EKEYREJECTED)
			return err;
	}
	err = try_kdfs(attempt, request, true) ? 0 : try_argon2(attempt, request);
	if (err != -EKEYREJECTED && err != -ENOMEM)
		return err ?: describe(attempt, request, layout);
	verdict = try_library(attempt, request, true, layout);
	return verdict == -EKEYREJECTED && err == -ENOMEM ? fail_for_memory(request) : verdict;
}

int bc_tcrypt_unlock(const struct bc_tcrypt_request *request, struct bc_layout *layout)
{
	struct attempt *attempt = bc_secret_alloc(sizeof(*attempt));
	int err = attempt ? check_hash(request->hash) : -ENOMEM;

	if (!err)
		err = read_sector(attempt, request);
	if (!err)
		err = make_password(attempt, request);
	if (!err)
		err = open_header(attempt, request, layout);
	bc_secret_free(attempt);
	return err;
}
