/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Volumes with no header: plain dm-crypt, cryptoloop, cgd and vnd. */
#ifndef BC_FOREIGN_PLAIN_KEY_H
#define BC_FOREIGN_PLAIN_KEY_H

#include "lib/cipher/layout.h"
#include "lib/device/device.h"

/* Check and complete a layout that has its sector size, offsets and perhaps a size. */
int bc_plain_layout(struct bc_layout *layout, const char *cipher, const struct bc_device *data);

/* The key of @size bytes that cryptsetup makes of @passphrase. With no @hash, it is cut or padded. */
int bc_plain_key(struct bc_secret *key, size_t size, const struct bc_secret *passphrase,
		 const char *hash);

#endif
