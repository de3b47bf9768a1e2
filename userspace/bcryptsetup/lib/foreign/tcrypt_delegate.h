/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The TrueCrypt and VeraCrypt volumes that only libcryptsetup maps: cascades, and the old modes. */
#ifndef BC_FOREIGN_TCRYPT_DELEGATE_H
#define BC_FOREIGN_TCRYPT_DELEGATE_H

#include "lib/foreign/tcrypt_unlock.h"

/*
 * Tries TrueCrypt's key derivations, and with @veracrypt the slow ones too. -EKEYREJECTED if no
 * header opens. @password has the key files mixed in.
 */
int bc_tcrypt_delegate(const struct bc_tcrypt_request *request, const struct bc_secret *password,
		       bool veracrypt, struct bc_layout *layout);

#endif
