// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * dm-crypt's cipher strings:
 *
 *	<cipher>[:<number of keys>][-<mode>[-<iv>[:<hash>]]]
 *	capi:<algorithm>[-<iv>][:<hash>]
 *
 * Every cipher is first made and keyed through the crypto API, so that we refuse what dm-crypt
 * would. A usual one is then made again, for the fast path.
 */
#include "crypt.h"

#define LMK_KEYS 64

struct parsed {
	char algorithm[CRYPTO_MAX_ALG_NAME];
	char with_essiv[CRYPTO_MAX_ALG_NAME];
	const char *hash;
	struct bcrypt_generic_spec spec;
};

static bool has_iv(const struct parsed *parsed, const char *name)
{
	return parsed->spec.iv_name && !strcmp(parsed->spec.iv_name, name);
}

/* Ends @text at its last @mark, and returns what followed, or NULL. */
static char *cut_last(char *text, char mark)
{
	char *rest = strrchr(text, mark);

	if (rest)
		*rest++ = '\0';
	return rest;
}

/* These functions return what is wrong, or NULL. */
static char *parse_api_form(struct parsed *parsed, char *text)
{
	parsed->hash = cut_last(text, ':');
	parsed->spec.iv_name = cut_last(text, '-');
	if (has_iv(parsed, "lmk") && parsed->spec.aead)
		return "lmk does not work with an authenticated cipher";
	if (has_iv(parsed, "lmk"))
		parsed->spec.key.count = LMK_KEYS;
	if (strscpy(parsed->algorithm, text, sizeof(parsed->algorithm)) < 0)
		return "Cipher name is too long";
	return NULL;
}

static char *parse_short_form(struct parsed *parsed, char *text)
{
	unsigned int *count = &parsed->spec.key.count;
	const char *cipher, *mode;
	char *count_text, more;

	if (strchr(text, '(') || parsed->spec.aead)
		return "Crypto API names and authenticated ciphers need the capi: prefix";
	count_text = strsep(&text, "-");
	cipher = strsep(&count_text, ":");
	if (count_text && (sscanf(count_text, "%u%c", count, &more) != 1 || !is_power_of_2(*count)))
		return "Number of keys is not a power of two";

	mode = strsep(&text, "-");
	parsed->spec.iv_name = strsep(&text, ":");
	parsed->hash = text;
	if (!parsed->spec.iv_name && (!mode || !strcmp(mode, "plain"))) {
		mode = "cbc";
		parsed->spec.iv_name = "plain";
	}
	if (!parsed->spec.iv_name && strcmp(mode, "ecb"))
		return "Cipher needs an IV method";
	if (snprintf(parsed->algorithm, sizeof(parsed->algorithm), "%s(%s)", mode, cipher) >=
	    sizeof(parsed->algorithm))
		return "Cipher name is too long";
	return NULL;
}

static char *parse(struct parsed *parsed, char *text)
{
	size_t prefix = str_has_prefix(text, "capi:");
	char *problem =
		prefix ? parse_api_form(parsed, text + prefix) : parse_short_form(parsed, text);

	parsed->spec.algorithm = parsed->algorithm;
	if (problem || !has_iv(parsed, "essiv")) {
		parsed->hash = NULL;
		return problem;
	}
	if (!parsed->hash)
		return "IV method needs a hash, as in essiv:sha256";
	parsed->spec.algorithm = parsed->with_essiv;
	if (snprintf(parsed->with_essiv, sizeof(parsed->with_essiv), "essiv(%s,%s)",
		     parsed->algorithm, parsed->hash) >= sizeof(parsed->with_essiv))
		return "Cipher name is too long";
	return NULL;
}

static bool is_rare(const struct bcrypt_generic *generic)
{
	return generic->aead || generic->random_iv || generic->rare_iv || generic->key.count > 1 ||
	       generic->key.size > BCRYPT_MAX_KEY_SIZE;
}

/* Leaves @cipher as it is if the fast path does not support it. */
static void try_fast_path(struct bcrypt_cipher *cipher, const struct parsed *parsed,
			  const struct bcrypt_key *key)
{
	struct bcrypt_cipher_spec spec = { .algorithm = parsed->algorithm,
					   .iv_hash = parsed->hash };
	struct bcrypt_cipher fast = { .iv = cipher->generic->iv };
	char *reason;

	if (!bcrypt_cipher_init_from(&fast, &spec, key->size, &reason) &&
	    !bcrypt_cipher_set_key(&fast, key))
		swap(fast, *cipher);
	bcrypt_cipher_destroy(&fast);
}

int bcrypt_spec_make_cipher(struct bcrypt_crypt *crypt, char *text, const struct bcrypt_key *key)
{
	struct bcrypt_cipher *cipher = &crypt->target.cipher;
	char **error = &crypt->target.ti->error;
	struct parsed parsed = {
		.spec.iv = cipher->iv,
		.spec.key = { key->size, .count = 1, .mac_size = crypt->integrity.mac_key_size },
		.spec.aead = crypt->integrity.aead,
	};
	char *problem = parse(&parsed, text);
	struct bcrypt_generic *generic;
	int err = 0;

	if (problem) {
		*error = problem;
		return -EINVAL;
	}
	if (parsed.spec.aead)
		err = bcrypt_aead_find_mac_size(&parsed.spec.key, parsed.algorithm, error);
	if (err)
		return err;
	generic = bcrypt_generic_alloc(&parsed.spec, error);
	if (IS_ERR(generic))
		return PTR_ERR(generic);
	cipher->generic = generic;
	cipher->key_size = key->size;
	crypt->key_layout = generic->key;

	err = bcrypt_cipher_set_key(cipher, key);
	if (err)
		*error = "Cipher does not take this key; check its size";
	else if (!is_rare(generic) && !bcrypt_must_write_in_map(crypt->target.dev->bdev))
		try_fast_path(cipher, &parsed, key);
	return err;
}
