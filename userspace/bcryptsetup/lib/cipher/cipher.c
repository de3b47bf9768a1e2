// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/cipher/cipher.h"

#include <pthread.h>
#include <string.h>

#include "base/error.h"
#include "base/openssl_errors.h"
#include "base/text.h"
#include "lib/cipher/openssl.h"

struct bc_cipher {
	struct bcrypt_aes aes;
	const struct bcrypt_engine *engine; /* NULL where OpenSSL does the work */
	struct bc_openssl_cipher openssl;
	uint32_t sector_size;
	uint64_t iv_offset;
	struct bc_segments segments;
	struct bc_cipher *second;
};

static const struct bcrypt_engine *best_engine;

static void choose_engine(void)
{
	static struct bcrypt_selftest scratch;

	best_engine = bcrypt_engine_best(&scratch);
}

static int hash_key(const char *name, const struct bc_secret *key, struct bc_secret *hashed)
{
	BC_OPENSSL_SCOPE;
	EVP_MD *digest = bc_openssl_digest(name);
	int err = digest ? bc_secret_init(hashed, EVP_MD_get_size(digest)) : -EOPNOTSUPP;

	if (!err && !EVP_Digest(key->data, key->size, hashed->data, NULL, digest, NULL))
		err = -EOPNOTSUPP;
	EVP_MD_free(digest);
	return err;
}

static int set_up(struct bc_cipher *cipher, const struct bc_cipher_spec *spec,
		  const struct bc_layout *layout, const struct bcrypt_engine *engine)
{
	const struct bcrypt_iv_method *method = bcrypt_iv_find(spec->iv);
	bool cbc = !strcmp(spec->mode, "cbc"), xts = !strcmp(spec->mode, "xts");
	struct bc_secret hashed = { 0 };
	struct bcrypt_aes_params params;
	int err = 0;

	if (spec->iv[0] && (!method || (method->key == BCRYPT_IV_DATA_KEY && !cbc)))
		return -EOPNOTSUPP;
	if (spec->iv_hash[0])
		err = hash_key(spec->iv_hash, &layout->key, &hashed);
	params = (struct bcrypt_aes_params){
		.mode = xts ? BCRYPT_AES_XTS : BCRYPT_AES_CBC,
		.iv_method = method,
		.key = layout->key.data,
		.key_size = layout->key.size,
		.hashed_key = hashed.data,
		.hashed_key_size = hashed.size,
		.sector_size = layout->sector_size,
		.iv_large_sectors = layout->iv_large_sectors,
	};
	if (!err && engine && method && !strcmp(spec->cipher, "aes") && (cbc || xts) &&
	    bcrypt_aes_init(&cipher->aes, engine, &params)) {
		cipher->engine = engine;
	} else if (!err) {
		cipher->openssl.iv = (struct bcrypt_iv){
			.method = method,
			.sector_size = layout->sector_size,
			.large_sectors = layout->iv_large_sectors,
		};
		err = bc_openssl_init(&cipher->openssl, spec, &layout->key,
				      hashed.data ? &hashed : &layout->key);
	}
	bc_secret_clear(&hashed);
	return err;
}

static int new_form(struct bc_cipher **made, const struct bc_layout *layout,
		    const struct bcrypt_engine *engine)
{
	struct bc_cipher_spec spec;
	struct bc_cipher *cipher;
	int err = bc_cipher_spec_parse(&spec, layout->cipher);

	*made = NULL;
	if (err)
		return err;
	cipher = bc_secret_alloc(sizeof(*cipher));
	if (!cipher)
		return -ENOMEM;
	cipher->sector_size = layout->sector_size;
	cipher->iv_offset = layout->iv_offset;
	err = set_up(cipher, &spec, layout, engine);
	if (err == -EOPNOTSUPP)
		bc_error_set("%s with a %zu-bit key is not available without the kernel",
			     layout->cipher, layout->key.size * 8);
	if (err) {
		bc_cipher_free(cipher);
		return err;
	}
	bc_debug("%s runs on the %s engine", layout->cipher, bc_cipher_engine(cipher));
	*made = cipher;
	return 0;
}

int bc_cipher_new_on(struct bc_cipher **made, const struct bc_layout *layout,
		     const struct bcrypt_engine *engine)
{
	int err = new_form(made, layout, engine);

	if (err)
		return err;
	(*made)->segments = bc_layout_segments(layout);
	if (layout->conversion.second)
		err = new_form(&(*made)->second, layout->conversion.second, engine);
	if (err) {
		bc_cipher_free(*made);
		*made = NULL;
	}
	return err;
}

int bc_cipher_new(struct bc_cipher **cipher, const struct bc_layout *layout)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, choose_engine);
	return bc_cipher_new_on(cipher, layout, best_engine);
}

void bc_cipher_free(struct bc_cipher *cipher)
{
	for (struct bc_cipher *next; cipher; cipher = next) {
		next = cipher->second;
		bc_openssl_release(&cipher->openssl);
		bc_secret_free(cipher);
	}
}

const char *bc_cipher_engine(const struct bc_cipher *cipher)
{
	return cipher->engine ? cipher->engine->name : "openssl";
}

static int crypt_sectors(const struct bc_cipher *cipher, enum bcrypt_direction direction, void *dst,
			 const void *src, size_t size, uint64_t offset)
{
	uint64_t position = offset / BC_SECTOR + cipher->iv_offset;
	size_t count = size / cipher->sector_size;

	if ((size | offset) % cipher->sector_size)
		return bc_fail(-EINVAL, "cannot convert part of a sector");
	if (!cipher->engine)
		return bc_openssl_crypt(&cipher->openssl, direction, dst, src, count, position);
	bcrypt_aes_crypt(&cipher->aes, direction, dst, src, count, position);
	return 0;
}

int bc_cipher_crypt_as(const struct bc_cipher *cipher, enum bc_form form,
		       enum bcrypt_direction direction, void *dst, const void *src, size_t size,
		       uint64_t offset)
{
	if (form != BC_FORM_PLAIN)
		return crypt_sectors(form == BC_FORM_SECOND ? cipher->second : cipher, direction,
				     dst, src, size, offset);
	if (dst != src)
		memcpy(dst, src, size);
	return 0;
}

int bc_cipher_crypt(const struct bc_cipher *cipher, enum bcrypt_direction direction, void *dst,
		    const void *src, size_t size, uint64_t offset)
{
	int err = 0;

	for (size_t done = 0; !err && done < size;) {
		struct bc_segment part =
			bc_segments_part(&cipher->segments, offset + done, size - done);

		err = bc_cipher_crypt_as(cipher, part.form, direction, (uint8_t *)dst + done,
					 (const uint8_t *)src + done, part.size, part.start);
		done += part.size;
	}
	return err;
}
