// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * We decrypt the header ourselves, because libcryptsetup does not tell the volume's size, and a
 * mapping to the end of the device would cover the backup headers. It also gives up at the first
 * wrong guess on a kernel without AF_ALG. It is asked only to name what we cannot open.
 */
#include "lib/foreign/tcrypt.h"

#include <fcntl.h>
#include <linux/if_alg.h>
#include <openssl/evp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/cipher/cipher.h"
#include "lib/cipher/openssl.h"
#include "lib/foreign/common.h"
#include "lib/foreign/tcrypt_header.h"

#define POOL_SIZE 64 /* and twice that for a passphrase that is longer */
#define KEY_FILE_LIMIT BC_MIB /* the rest of a key file does not count */
#define HEADER_SPACING (64 * BC_KIB)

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
	uint8_t password[2 * POOL_SIZE];
	size_t password_size;
	uint8_t key[BC_TCRYPT_KEY_SIZE];
	uint8_t clear[BC_SECTOR];
	uint8_t piece[4096]; /* of a key file */
	struct bc_tcrypt_header header;
	const char *cipher;
};

static int add_key_file(struct attempt *attempt, const char *path)
{
	int err = 0, fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	uint32_t state = UINT32_MAX;
	size_t left = KEY_FILE_LIMIT, at = 0;
	ssize_t got = 0;

	if (fd < 0)
		return bc_fail_errno("%s: cannot open the key file", path);
	while (left && (got = read(fd, attempt->piece, MIN(left, sizeof(attempt->piece)))) > 0) {
		left -= got;
		for (ssize_t i = 0; i < got; i++) {
			state = bc_tcrypt_crc_step(state, attempt->piece[i]);
			for (int shift = 24; shift >= 0; shift -= 8)
				attempt->password[at++ % attempt->password_size] += state >> shift;
		}
	}
	if (got < 0)
		err = bc_fail_errno("%s: cannot read the key file", path);
	close(fd);
	return err;
}

static int make_password(struct attempt *attempt, const struct bc_tcrypt_request *request)
{
	size_t size = request->passphrase.size;
	int err = 0;

	if (size > sizeof(attempt->password))
		return bc_fail(-EKEYREJECTED,
			       "%s: a TrueCrypt or VeraCrypt passphrase has at most %zu bytes",
			       request->header->path, sizeof(attempt->password));
	memcpy(attempt->password, request->passphrase.data, size);
	attempt->password_size = size;
	if (request->key_file_count)
		attempt->password_size = size > POOL_SIZE ? 2 * POOL_SIZE : POOL_SIZE;
	for (unsigned int i = 0; !err && i < request->key_file_count; i++)
		err = add_key_file(attempt, request->key_files[i]);
	return err;
}

static int read_sector(struct attempt *attempt, const struct bc_tcrypt_request *request)
{
	struct bc_device *device = request->header;
	uint64_t offset = request->hidden ? HEADER_SPACING : 0;

	if (device->size < (request->backup ? 2 * HEADER_SPACING : offset + BC_SECTOR))
		return bc_fail(-ENODEV, "%s is too small for a TrueCrypt or VeraCrypt volume",
			       device->path);
	if (request->backup)
		offset += device->size - 2 * HEADER_SPACING;
	return bc_device_read(device, attempt->sector, BC_SECTOR, offset);
}

static bool derive_key(struct attempt *attempt, const struct kdf *kdf, uint32_t pim)
{
	EVP_MD *digest = bc_openssl_digest(kdf->hash);
	bool derived = digest && PKCS5_PBKDF2_HMAC((const char *)attempt->password,
						   (int)attempt->password_size, attempt->sector,
						   BC_TCRYPT_SALT_SIZE,
						   pim ? 15000 + 1000 * (int)pim : kdf->iterations,
						   digest, sizeof(attempt->key), attempt->key) == 1;

	EVP_MD_free(digest);
	return derived;
}

/* The header is XTS data unit 0. Blocks do not chain, so filling it up to a sector does no harm. */
static bool decrypt_here(struct attempt *attempt, const char *name)
{
	struct bc_layout layout = {
		.key = { attempt->key, sizeof(attempt->key) },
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
	    !setsockopt(fd, SOL_ALG, ALG_SET_KEY, attempt->key, sizeof(attempt->key)))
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

static bool try_kdfs(struct attempt *attempt, const struct bc_tcrypt_request *request)
{
	for (const struct kdf *kdf = kdfs; kdf < kdfs + ARRAY_SIZE(kdfs); kdf++)
		if ((!request->hash || !strcmp(request->hash, kdf->hash)) &&
		    (kdf->veracrypt || !request->pim) && derive_key(attempt, kdf, request->pim) &&
		    try_ciphers(attempt, request->cipher))
			return true;
	return false;
}

static int check_hash(const char *hash)
{
	for (size_t i = 0; i < ARRAY_SIZE(kdfs); i++)
		if (!hash || !strcmp(hash, kdfs[i].hash))
			return 0;
	return bc_fail(-EINVAL,
		       "--hash %s is not supported for tcrypt; leave it out, or give sha512, "
		       "sha256, blake2s-256, whirlpool or ripemd160",
		       hash);
}

/* @err is libcryptsetup's, which needs the same socket as decrypt_in_kernel(). */
static const char *untried_ciphers(int err)
{
	if (bc_cipher_socket_is_limited())
		return " (this kernel limits which ciphers other than AES can be tried; "
		       "`sysctl crypto.af_alg_restrict=0` allows them all)";
	if (err == -ENOTSUP)
		return " (Serpent, Twofish and cipher cascades could not be tried: this kernel has "
		       "no AF_ALG)";
	return "";
}

/* No header opened for us. Tell a wrong secret from a volume that we cannot map. */
static int explain(const struct bc_tcrypt_request *request, const struct attempt *attempt)
{
	struct crypt_params_tcrypt params = {
		/* The key files are in it already, and a pipe could not be read again. */
		.passphrase = (const char *)attempt->password,
		.passphrase_size = attempt->password_size,
		.hash_name = request->hash,
		.veracrypt_pim = request->pim,
		.flags = CRYPT_TCRYPT_LEGACY_MODES | CRYPT_TCRYPT_VERA_MODES |
			 (request->hidden ? CRYPT_TCRYPT_HIDDEN_HEADER : 0) |
			 (request->backup ? CRYPT_TCRYPT_BACKUP_HEADER : 0),
		.cipher = request->cipher,
	};
	const char *name = request->header->path;
	struct crypt_device *context;
	int err = bc_cryptsetup_init(&context, name);

	if (err)
		return err;
	err = crypt_load(context, CRYPT_TCRYPT, &params);
	if (!err)
		err = bc_fail(-EPROTONOSUPPORT,
			      "%s has the %s %s in %s mode, which is not supported; use cryptsetup",
			      name,
			      strchr(crypt_get_cipher(context), '-') ? "cipher cascade" :
								       "legacy header or cipher",
			      crypt_get_cipher(context), crypt_get_cipher_mode(context));
	else
		err = bc_fail(-EKEYREJECTED,
			      "%s: no TrueCrypt or VeraCrypt header opens with this secret; "
			      "check the passphrase, key files and PIM%s",
			      name, untried_ciphers(err));
	crypt_free(context);
	return err;
}

static int describe(const struct attempt *attempt, const struct bc_tcrypt_request *request,
		    struct bc_layout *layout)
{
	const struct bc_tcrypt_header *header = &attempt->header;
	int err;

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

int bc_tcrypt_unlock(const struct bc_tcrypt_request *request, struct bc_layout *layout)
{
	struct attempt *attempt = bc_secret_alloc(sizeof(*attempt));
	int err = attempt ? check_hash(request->hash) : -ENOMEM;

	if (!err)
		err = read_sector(attempt, request);
	if (!err)
		err = make_password(attempt, request);
	if (!err)
		err = try_kdfs(attempt, request) ? describe(attempt, request, layout) :
						   explain(request, attempt);
	bc_secret_free(attempt);
	return err;
}
