/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sector encryption in userspace: our AES engine where it applies, and OpenSSL for the rest. */
#ifndef BC_CIPHER_CIPHER_H
#define BC_CIPHER_CIPHER_H

#include "engine/engine.h"
#include "lib/cipher/layout.h"

struct bc_cipher;

/* Keeps no pointer into @layout. -EOPNOTSUPP for a cipher that only the kernel has. */
int bc_cipher_new(struct bc_cipher **cipher, const struct bc_layout *layout);
/* The same on a chosen engine, or on none. */
int bc_cipher_new_on(struct bc_cipher **cipher, const struct bc_layout *layout,
		     const struct bcrypt_engine *engine);
/* Wipes the keys. Takes NULL. */
void bc_cipher_free(struct bc_cipher *cipher);

/* The engine's name, or "openssl". */
const char *bc_cipher_engine(const struct bc_cipher *cipher);

/*
 * Convert the @size bytes that lie at @offset of the cleartext; both are multiples of
 * bc_layout_unit(). @dst is @src or apart from it. Threads may share a cipher.
 */
int bc_cipher_crypt(const struct bc_cipher *cipher, enum bcrypt_direction direction, void *dst,
		    const void *src, size_t size, uint64_t offset);
/* The same in @form, whatever the layout's segments say. */
int bc_cipher_crypt_as(const struct bc_cipher *cipher, enum bc_form form,
		       enum bcrypt_direction direction, void *dst, const void *src, size_t size,
		       uint64_t offset);

#endif
