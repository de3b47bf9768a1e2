// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Cipher strings are dm-crypt's:
 *
 *	<cipher>[-<mode>[-<iv>[:<hash>]]]	aes-cbc-essiv:sha256
 *	capi:<algorithm>[-<iv>[:<hash>]]	capi:xts(aes)-plain64
 */
#include <crypto/hash.h>
#include <crypto/skcipher.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "cipher.h"
#include "crypt/generic_cipher.h"

struct parsed {
	struct bcrypt_cipher_spec spec;
	const char *iv_name;
	char algorithm[CRYPTO_MAX_ALG_NAME];
	char text[2 * CRYPTO_MAX_ALG_NAME];
};

/* Driver and hash names contain dashes, so this form is read from its end. */
static void parse_api_form(struct parsed *parsed, char *text)
{
	char *mark = strrchr(text, ':');

	if (mark) {
		*mark = '\0';
		parsed->spec.iv_hash = mark + 1;
	}
	mark = strrchr(text, '-');
	if (mark && !strchr(mark, ')')) {
		*mark = '\0';
		parsed->iv_name = mark + 1;
	}
	parsed->spec.algorithm = text;
	parsed->spec.api_only = true;
}

static char *parse_short_form(struct parsed *parsed, char *text)
{
	char *key_count = strsep(&text, "-");
	const char *cipher = strsep(&key_count, ":");
	const char *mode = strsep(&text, "-");

	parsed->iv_name = strsep(&text, ":");
	parsed->spec.iv_hash = text;
	parsed->spec.algorithm = parsed->algorithm;

	if (strchr(cipher, '('))
		return "Crypto API names need the capi: prefix";
	if (key_count && strcmp(key_count, "1"))
		return "Ciphers with several keys are not supported";
	/* "aes" and "aes-plain" are the oldest spellings of "aes-cbc-plain". */
	if (!mode || (!strcmp(mode, "plain") && !parsed->iv_name)) {
		mode = "cbc";
		parsed->iv_name = "plain";
	}
	if (snprintf(parsed->algorithm, sizeof(parsed->algorithm), "%s(%s)", mode, cipher) >=
	    sizeof(parsed->algorithm))
		return "Cipher name is too long";
	return NULL;
}

/* Returns what is wrong with @text, or NULL. */
static char *parse(struct parsed *parsed, struct bcrypt_iv *iv, const char *text)
{
	size_t prefix = str_has_prefix(text, "capi:");
	char *error = NULL;

	if (strscpy(parsed->text, text + prefix, sizeof(parsed->text)) < 0)
		return "Cipher name is too long";
	if (prefix)
		parse_api_form(parsed, parsed->text);
	else
		error = parse_short_form(parsed, parsed->text);
	if (error || !parsed->iv_name)
		return error;

	iv->method = bcrypt_iv_find(parsed->iv_name);
	if (!iv->method)
		return "Unknown IV method";
	/* Like dm-crypt, ignore a hash that the method has no use for: LUKS headers carry them. */
	if (iv->method->key != BCRYPT_IV_HASHED_KEY)
		parsed->spec.iv_hash = NULL;
	else if (!parsed->spec.iv_hash || !*parsed->spec.iv_hash)
		return "IV method needs a hash, as in essiv:sha256";
	return NULL;
}

int bcrypt_cipher_init_from(struct bcrypt_cipher *cipher, const struct bcrypt_cipher_spec *spec,
			    unsigned int key_size, char **error)
{
	int err;

	cipher->key_size = key_size;
	err = bcrypt_batch_init(cipher, spec, error);
	if (err || cipher->aes)
		return err;
	return bcrypt_capi_init(cipher, spec, error);
}

int bcrypt_cipher_init(struct bcrypt_cipher *cipher, const char *text, unsigned int key_size,
		       char **error)
{
	struct parsed parsed = {};
	char *problem = parse(&parsed, &cipher->iv, text);

	if (problem) {
		*error = problem;
		return -EINVAL;
	}
	return bcrypt_cipher_init_from(cipher, &parsed.spec, key_size, error);
}

/* The crypto API wipes what it frees. */
void bcrypt_cipher_destroy(struct bcrypt_cipher *cipher)
{
	kfree_sensitive(cipher->aes);
	crypto_free_shash(cipher->iv_hash);
	crypto_free_skcipher(cipher->tfm);
	if (cipher->iv_tfm)
		crypto_free_sync_skcipher(cipher->iv_tfm);
	bcrypt_generic_free(cipher->generic);
}

const char *bcrypt_cipher_driver_name(const struct bcrypt_cipher *cipher)
{
	if (cipher->generic)
		return bcrypt_generic_driver_name(cipher->generic);
	return cipher->aes ? bcrypt_batch_engine_name() : crypto_skcipher_driver_name(cipher->tfm);
}

int bcrypt_cipher_set_key(struct bcrypt_cipher *cipher, const struct bcrypt_key *key)
{
	if (cipher->generic)
		return bcrypt_generic_set_key(cipher->generic, key->bytes);
	return cipher->aes ? bcrypt_batch_set_key(cipher, key) : bcrypt_capi_set_key(cipher, key);
}

int bcrypt_cipher_wipe(struct bcrypt_cipher *cipher)
{
	u8 bytes[BCRYPT_MAX_KEY_SIZE];
	struct bcrypt_key noise = { cipher->key_size, bytes };

	if (cipher->generic)
		return bcrypt_generic_wipe(cipher->generic);
	if (cipher->aes) {
		memzero_explicit(cipher->aes, sizeof(*cipher->aes));
		return 0;
	}
	/*
	 * The API cannot forget a key, only take another. Freeing the transform instead would make
	 * "key set" load modules, perhaps from the locked volume.
	 */
	get_random_bytes(noise.bytes, noise.size);
	return bcrypt_capi_set_key(cipher, &noise);
}
