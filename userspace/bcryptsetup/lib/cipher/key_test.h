/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Judging a volume key by the data, where no header can. */
#ifndef BC_CIPHER_KEY_TEST_H
#define BC_CIPHER_KEY_TEST_H

#include "lib/cipher/layout.h"
#include "lib/device/device.h"

/* 1 if the start of the data decrypts to what is plainly not noise. 0 proves nothing. */
int bc_cipher_key_fits(const struct bc_layout *layout, struct bc_device *data);
/* Whether any of the 512-byte pieces is clearly not random. */
bool bc_bytes_are_patterned(const uint8_t *bytes, size_t size);

#endif
