// SPDX-License-Identifier: GPL-2.0-or-later
/* An entry's index is its value on disk, so entries are only ever added at the end. */
#include "lib/codec/registry.h"

#include <stdio.h>
#include <string.h>

#include "base/util.h"

enum {
	MODE_CBC = 1,
	MODE_XTS,
	MODE_ECB,
	MODE_ADIANTUM,
	MODE_LRW
};
enum {
	IV_NONE,
	IV_PLAIN,
	IV_PLAIN64,
	IV_PLAIN64BE,
	IV_ESSIV,
	IV_BENBI,
	IV_EBOIV,
	IV_NULL,
	IV_ENCBLKNO1,
	IV_ENCBLKNO8,
};

#define LRW_TWEAK_SIZE 16
#define USUAL_KEY_SIZE 32

static const struct cipher {
	const char *name;
	uint8_t block;
	uint8_t key_min, key_max, key_step;
	bool adiantum;
} ciphers[] = {
	[1] = { "aes", 16, 16, 32, 8, false },
	[2] = { "serpent", 16, 16, 32, 8, false },
	[3] = { "twofish", 16, 16, 32, 8, false },
	[4] = { "camellia", 16, 16, 32, 8, false },
	[5] = { "cast6", 16, 16, 32, 4, false },
	[6] = { "aria", 16, 16, 32, 8, false },
	[7] = { "sm4", 16, 16, 16, 1, false },
	[8] = { "kuznyechik", 16, 32, 32, 1, false },
	[9] = { "blowfish", 8, 4, 56, 1, false },
	[10] = { "des3_ede", 8, 24, 24, 1, false },
	[11] = { "cast5", 8, 5, 16, 1, false },
	[12] = { "des", 8, 8, 8, 1, false },
	[13] = { "xchacha12,aes", 16, 32, 32, 1, true },
	[14] = { "xchacha20,aes", 16, 32, 32, 1, true },
};

static const char *const modes[] = {
	[MODE_CBC] = "cbc",	      [MODE_XTS] = "xts", [MODE_ECB] = "ecb",
	[MODE_ADIANTUM] = "adiantum", [MODE_LRW] = "lrw",
};

static const char *const iv_methods[] = {
	[IV_PLAIN] = "plain", [IV_PLAIN64] = "plain64",	    [IV_PLAIN64BE] = "plain64be",
	[IV_ESSIV] = "essiv", [IV_BENBI] = "benbi",	    [IV_EBOIV] = "eboiv",
	[IV_NULL] = "null",   [IV_ENCBLKNO1] = "encblkno1", [IV_ENCBLKNO8] = "encblkno8",
};

static const struct hash {
	const char *name;
	uint8_t size;
} hashes[] = {
	[1] = { "sha256", 32 }, [2] = { "sha1", 20 },	      [3] = { "sha224", 28 },
	[4] = { "sha384", 48 }, [5] = { "blake2b-256", 32 },  [6] = { "md5", 16 },
	[7] = { "rmd160", 20 }, [8] = { "sha3-256", 32 },     [9] = { "sm3", 32 },
	[10] = { "wp256", 32 }, [11] = { "streebog256", 32 },
};

static bool takes_key(const struct cipher *cipher, size_t size)
{
	return size >= cipher->key_min && size <= cipher->key_max &&
	       (size - cipher->key_min) % cipher->key_step == 0;
}

/* The part of the volume key that keys the cipher itself; 0 if it cannot be split. */
static size_t cipher_key_size(const struct bc_suite *suite)
{
	if (suite->mode == MODE_XTS)
		return suite->key_size % 2 ? 0 : suite->key_size / 2;
	if (suite->mode == MODE_LRW)
		return suite->key_size > LRW_TWEAK_SIZE ? suite->key_size - LRW_TWEAK_SIZE : 0;
	return suite->key_size;
}

static const char *check_iv(const struct bc_suite *suite, const struct cipher *cipher)
{
	uint16_t method = suite->iv_method;

	if (method >= ARRAY_SIZE(iv_methods))
		return "unknown IV method";
	if (suite->iv_hash >= ARRAY_SIZE(hashes))
		return "unknown ESSIV hash";
	if ((method == IV_NONE) != (suite->mode == MODE_ECB))
		return "ECB takes no IV method, and every other mode needs one, as in aes-xts-plain64";
	if ((method == IV_EBOIV || method == IV_ENCBLKNO1 || method == IV_ENCBLKNO8) &&
	    suite->mode != MODE_CBC)
		return "this IV method needs CBC";
	if ((method == IV_ESSIV) != (suite->iv_hash != 0))
		return "essiv needs a hash, and no other IV method takes one";
	if (method == IV_ESSIV && suite->mode == MODE_ADIANTUM)
		return "Adiantum does not take essiv";
	if (method == IV_ESSIV && !takes_key(cipher, hashes[suite->iv_hash].size))
		return "the ESSIV hash's digest is not a key size of the cipher";
	return NULL;
}

const char *bc_suite_check(const struct bc_suite *suite)
{
	const struct cipher *cipher;

	if (!suite->cipher || suite->cipher >= ARRAY_SIZE(ciphers))
		return "unknown cipher";
	if (!suite->mode || suite->mode >= ARRAY_SIZE(modes))
		return "unknown mode";
	cipher = &ciphers[suite->cipher];
	if (cipher->adiantum != (suite->mode == MODE_ADIANTUM))
		return "the cipher does not go with this mode";
	if ((suite->mode == MODE_XTS || suite->mode == MODE_LRW) && cipher->block != 16)
		return "this mode needs a cipher with 128-bit blocks";
	if (!takes_key(cipher, cipher_key_size(suite)))
		return "the cipher does not take this key size";
	return check_iv(suite, cipher);
}

/* Steps over @word if it comes next in *@text and ends there or at @separator. */
static bool take(const char **text, const char *word, char separator)
{
	size_t length = strlen(word);
	const char *end;

	if (strncmp(*text, word, length) != 0)
		return false;
	end = *text + length;
	if (*end && (*end != separator || !end[1]))
		return false;
	*text = *end ? end + 1 : end;
	return true;
}

static uint16_t take_name(const char **text, const char *const *names, size_t count, char separator)
{
	for (size_t i = 1; i < count; i++)
		if (take(text, names[i], separator))
			return (uint16_t)i;
	return 0;
}

static uint16_t usual_key_size(const struct bc_suite *suite)
{
	uint16_t size = ciphers[suite->cipher].key_max;

	if (size > USUAL_KEY_SIZE)
		size = USUAL_KEY_SIZE;
	if (suite->mode == MODE_XTS)
		return 2 * size;
	return suite->mode == MODE_LRW ? size + LRW_TWEAK_SIZE : size;
}

static const char *parse_iv(struct bc_suite *suite, const char *text)
{
	if (!*text)
		return NULL;
	if (!strcmp(text, "encblkno")) /* cgd's old name */
		text = iv_methods[IV_ENCBLKNO8];
	suite->iv_method = take_name(&text, iv_methods, ARRAY_SIZE(iv_methods), ':');
	if (!suite->iv_method)
		return "unknown IV method";
	if (!strcmp(text, "ripemd160")) /* cryptsetup's name for it */
		text = "rmd160";
	for (size_t i = 1; i < ARRAY_SIZE(hashes); i++)
		if (!strcmp(text, hashes[i].name))
			suite->iv_hash = (uint16_t)i;
	return *text && !suite->iv_hash ? "unknown ESSIV hash" : NULL;
}

const char *bc_suite_parse(struct bc_suite *suite, const char *name, size_t key_size)
{
	const char *fault;

	*suite = (struct bc_suite){ 0 };
	for (size_t i = 1; i < ARRAY_SIZE(ciphers) && !suite->cipher; i++)
		if (take(&name, ciphers[i].name, '-'))
			suite->cipher = (uint16_t)i;
	if (!suite->cipher)
		return "not a cipher that a header can name";
	/* dm-crypt reads "aes" and "aes-plain" so. */
	if (!*name || !strcmp(name, "plain"))
		name = "cbc-plain";
	suite->mode = take_name(&name, modes, ARRAY_SIZE(modes), '-');
	if (!suite->mode)
		return "unknown mode";
	fault = parse_iv(suite, name);
	if (fault)
		return fault;
	/* dm-crypt ignores an IV method after ECB, and LUKS headers do carry one. */
	if (suite->mode == MODE_ECB)
		suite->iv_method = suite->iv_hash = 0;
	if (key_size > UINT16_MAX)
		return "the cipher does not take this key size";
	suite->key_size = key_size ? (uint16_t)key_size : usual_key_size(suite);
	return bc_suite_check(suite);
}

void bc_suite_name(const struct bc_suite *suite, char name[BC_SUITE_NAME_SIZE])
{
	snprintf(name, BC_SUITE_NAME_SIZE, "%s-%s%s%s%s%s", ciphers[suite->cipher].name,
		 modes[suite->mode], suite->iv_method ? "-" : "",
		 suite->iv_method ? iv_methods[suite->iv_method] : "", suite->iv_hash ? ":" : "",
		 suite->iv_hash ? hashes[suite->iv_hash].name : "");
}

bool bc_suite_is_wide(const struct bc_suite *suite)
{
	return suite->mode == MODE_ADIANTUM;
}

const char *bc_suite_weakness(const struct bc_suite *suite)
{
	uint16_t method = suite->iv_method;

	if (suite->mode == MODE_ECB)
		return "ECB shows which blocks are equal";
	if (cipher_key_size(suite) < 16)
		return "a key under 128 bits can be searched";
	if (ciphers[suite->cipher].block < 16)
		return "64-bit blocks collide within a few gigabytes";
	if (method == IV_NULL)
		return "one IV for all sectors shows which are equal";
	if (suite->mode == MODE_LRW)
		return "LRW leaks its tweak key if that is ever written to the volume";
	if (suite->mode == MODE_CBC && (method == IV_PLAIN || method == IV_PLAIN64 ||
					method == IV_PLAIN64BE || method == IV_BENBI))
		return "CBC with predictable IVs lets a planted file be recognised";
	if (suite->mode == MODE_CBC && method != IV_ESSIV)
		return "IVs made with the data key itself can be learnt through planted data";
	if (method == IV_PLAIN)
		return "32-bit IVs repeat after 2 TiB";
	return NULL;
}
