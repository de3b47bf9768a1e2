/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the other systems' formats share: libcryptsetup, and the checks on a layout. */
#ifndef BC_FOREIGN_COMMON_H
#define BC_FOREIGN_COMMON_H

#include <libcryptsetup.h>

#include "lib/cipher/layout.h"
#include "lib/device/device.h"

/* A context on @path, which may be NULL, that prints nothing and repairs nothing. */
int bc_cryptsetup_init(struct crypt_device **context, const char *path);
/* libcryptsetup's last complaint, or else the text of @err. */
const char *bc_cryptsetup_reason(int err);

/* A piped passphrase, as cryptsetup takes it: it may be empty, and a CR before the LF is kept. */
int bc_foreign_line_read(struct bc_secret *line, uint64_t offset, size_t size);

/* Store @cipher in its full form. Refuses one that we would not map as dm-crypt does. */
int bc_foreign_set_cipher(struct bc_layout *layout, const char *cipher, const char *name);
/* Check the range against the device. A size of 0 becomes all the whole sectors that there are. */
int bc_foreign_fit(struct bc_layout *layout, const struct bc_device *data);

#endif
