/* SPDX-License-Identifier: GPL-2.0-or-later */
/* BitLocker and FileVault 2, through libcryptsetup. Their headers are only ever read. */
#ifndef BC_FOREIGN_BITLK_FVAULT2_H
#define BC_FOREIGN_BITLK_FVAULT2_H

#include "lib/foreign/libcryptsetup.h"

struct bc_desktop {
	struct crypt_device *context;
	const struct bc_device *device;
	const char *title; /* "BitLocker" */

	struct bc_layout layout; /* without the key */
	size_t key_size;
	char label[sizeof(((struct bc_dump_field *)0)->value)];
};

/* Release it after a failure too. */
int bc_bitlk_read(struct bc_desktop *volume, const struct bc_device *device);
int bc_fvault2_read(struct bc_desktop *volume, const struct bc_device *device);
void bc_desktop_release(struct bc_desktop *volume);

/*
 * -EKEYREJECTED for a wrong secret. BitLocker's may also be its recovery password, or the bytes of
 * a startup key's .BEK file.
 */
int bc_desktop_unlock(const struct bc_desktop *volume, const struct bc_secret *secret,
		      struct bc_secret *key);

#endif
