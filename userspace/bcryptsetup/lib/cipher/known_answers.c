// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/cipher/known_answers.h"

#include <string.h>

/* tests/cipher has dm-crypt work out each answer again. */
static const struct bc_known_cipher known[] = {
	{ "aes", "cbc", 16, 16, false, "AES-128-CBC", "b7f4eb8f46ee2401" },
	{ "aes", "cbc", 24, 24, false, "AES-192-CBC", "744f636f7f9bf671" },
	{ "aes", "cbc", 32, 32, false, "AES-256-CBC", "a6d35002915f85f8" },
	{ "aes", "ecb", 16, 16, false, "AES-128-ECB", "95d65750f8c1804d" },
	{ "aes", "ecb", 24, 24, false, "AES-192-ECB", "c757f88fa7d78dc6" },
	{ "aes", "ecb", 32, 32, false, "AES-256-ECB", "3b82154ec1cd1de7" },
	{ "aes", "xts", 32, 32, false, "AES-128-XTS", "4e78f12094c6f1f8" },
	{ "aes", "xts", 64, 64, false, "AES-256-XTS", "1e0a80398b5de177" },
	{ "aria", "cbc", 16, 16, false, "ARIA-128-CBC", "1af5bc7452eeac61" },
	{ "aria", "cbc", 24, 24, false, "ARIA-192-CBC", "3a5a98d2faff82b4" },
	{ "aria", "cbc", 32, 32, false, "ARIA-256-CBC", "daa0acdb5ba9925a" },
	{ "aria", "ecb", 16, 16, false, "ARIA-128-ECB", "e6a3266f52992a5f" },
	{ "aria", "ecb", 24, 24, false, "ARIA-192-ECB", "54e562107a912a2c" },
	{ "aria", "ecb", 32, 32, false, "ARIA-256-ECB", "1c8bf7e6c6e49882" },
	{ "camellia", "cbc", 16, 16, false, "CAMELLIA-128-CBC", "629df918cbe75f4a" },
	{ "camellia", "cbc", 24, 24, false, "CAMELLIA-192-CBC", "5b931ff502b8ead3" },
	{ "camellia", "cbc", 32, 32, false, "CAMELLIA-256-CBC", "f2b12b4129f927aa" },
	{ "camellia", "ecb", 16, 16, false, "CAMELLIA-128-ECB", "d2e97151a6c397b9" },
	{ "camellia", "ecb", 24, 24, false, "CAMELLIA-192-ECB", "64682598601bf583" },
	{ "camellia", "ecb", 32, 32, false, "CAMELLIA-256-ECB", "99eca0b3624482a9" },
	{ "sm4", "cbc", 16, 16, false, "SM4-CBC", "d1a677f79eb7e10c" },
	{ "sm4", "ecb", 16, 16, false, "SM4-ECB", "ded7ad4e687fddf8" },
	{ "sm4", "xts", 32, 32, false, "SM4-XTS", "3f7fef0c067bf910" },
	{ "des3_ede", "cbc", 24, 24, false, "DES-EDE3-CBC", "b2d0ca2bd1ccdba2" },
	{ "des3_ede", "ecb", 24, 24, false, "DES-EDE3-ECB", "2f72237e4bf22213" },
	{ "des", "cbc", 8, 8, true, "DES-CBC", "ba1733178fc03748" },
	{ "des", "ecb", 8, 8, true, "DES-ECB", "3fb578f473c1156f" },
	{ "blowfish", "cbc", 4, 56, true, "BF-CBC", "9732142ca66524cc" },
	{ "blowfish", "ecb", 4, 56, true, "BF-ECB", "7300a798fc5aa81f" },
	/* With a short key, it has fewer rounds. */
	{ "cast5", "cbc", 5, 10, true, "CAST5-CBC", "b62d7d8de5ccb5c6" },
	{ "cast5", "cbc", 11, 16, true, "CAST5-CBC", "2e209bd7ba00ebae" },
	{ "cast5", "ecb", 5, 10, true, "CAST5-ECB", "33f4946f5685ab0f" },
	{ "cast5", "ecb", 11, 16, true, "CAST5-ECB", "e44ff044bdc966e4" },
};

const struct bc_known_cipher *bc_known_cipher_find(const char *cipher, const char *mode,
						   size_t key_size)
{
	for (const struct bc_known_cipher *row = known; row < known + ARRAY_SIZE(known); row++)
		if (!strcmp(row->cipher, cipher) && !strcmp(row->mode, mode) &&
		    key_size >= row->key_min && key_size <= row->key_max)
			return row;
	return NULL;
}
