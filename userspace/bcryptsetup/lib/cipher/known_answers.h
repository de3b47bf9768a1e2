/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ciphers that we take from OpenSSL, each with the answer that it must give.
 *
 * A round trip would prove nothing: a cipher that differs from the kernel's, as SM4-XTS does by
 * default, still decrypts what it has encrypted.
 */
#ifndef BC_CIPHER_KNOWN_ANSWERS_H
#define BC_CIPHER_KNOWN_ANSWERS_H

#include "base/util.h"

/*
 * The test input is sector BC_ANSWER_SECTOR, with plain64 IVs. Byte n of its cleartext is n modulo
 * 251. The key has ->key_max bytes, and its byte n is that of the cleartext at 3 * n.
 */
#define BC_ANSWER_SECTOR 0x0123456789abcdefULL
#define BC_ANSWER_MODULUS 251
#define BC_ANSWER_KEY_STEP 3
#define BC_ANSWER_KEY_MAX 64

struct bc_known_cipher {
	const char *cipher, *mode; /* as the kernel names them */
	uint8_t key_min, key_max;
	bool legacy; /* it is in OpenSSL's provider of that name */
	const char *openssl;
	const char *answer; /* how the SHA-256 of dm-crypt's ciphertext begins, in hex */
};

/* NULL for any other cipher, even if OpenSSL has one of that name. */
const struct bc_known_cipher *bc_known_cipher_find(const char *cipher, const char *mode,
						   size_t key_size);

#endif
