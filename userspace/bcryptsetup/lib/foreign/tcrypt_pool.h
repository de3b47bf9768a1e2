/* SPDX-License-Identifier: GPL-2.0-or-later */
/* TrueCrypt's key files: each is stirred into a pool, which is added to the passphrase. */
#ifndef BC_FOREIGN_TCRYPT_POOL_H
#define BC_FOREIGN_TCRYPT_POOL_H

#include "base/secure_memory.h"

#define BC_TCRYPT_PASSWORD_MAX 128

/* @pool starts empty. Gives up after @timeout seconds, unless that is 0. */
int bc_tcrypt_pool_add(struct bc_secret *pool, const char *path, uint64_t timeout);

/* Adds @pool to the passphrase of @size bytes, padded with zeros, and returns the new size. */
size_t bc_tcrypt_pool_apply(const struct bc_secret *pool, uint8_t password[BC_TCRYPT_PASSWORD_MAX],
			    size_t size);

#endif
