/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Cipher strings, in dm-crypt's grammar. */
#ifndef BC_CIPHER_SPEC_H
#define BC_CIPHER_SPEC_H

#include "lib/cipher/layout.h"

struct bc_cipher_spec {
	char cipher[64]; /* "aes", "xchacha12,aes"; for a capi: name, all of it: "cbc(aes)" */
	char mode[32]; /* "cbc", "xts", "ecb", "adiantum"; empty for a capi: name */
	char iv[32]; /* "essiv", "plain64"; empty for none */
	char iv_hash[32]; /* ESSIV's hash */
};

/*
 * Split "cipher-mode-iv:hash" or "capi:name-iv:hash". Short forms are completed: "aes" is
 * aes-cbc-plain, "null" is cipher_null-ecb, "encblkno" is encblkno8, and "capi:cbc(aes)" becomes
 * cipher and mode. Whether anything implements the names is for the caller to find out.
 */
int bc_cipher_spec_parse(struct bc_cipher_spec *spec, const char *text);
/* The full form, fit for a table line. */
void bc_cipher_spec_text(const struct bc_cipher_spec *spec, char text[BC_CIPHER_TEXT_MAX]);

/* Whether stock dm-crypt knows the IV method. */
bool bc_cipher_suits_dm_crypt(const struct bc_cipher_spec *spec);

/*
 * Whether it works here with a key of @key_size bytes: without the kernel (the fuse
 * back end, export and import), and in the kernel's crypto API. Both record why not.
 */
int bc_cipher_check_userspace(const char *text, size_t key_size);
int bc_cipher_check_kernel(const char *text, size_t key_size);

/* Whether AF_ALG, the socket to the kernel's ciphers, serves only some of them. */
bool bc_cipher_socket_is_limited(void);

#endif
