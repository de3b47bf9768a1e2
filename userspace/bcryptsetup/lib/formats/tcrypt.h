/* SPDX-License-Identifier: GPL-2.0-or-later */
/* TrueCrypt and VeraCrypt. */
#ifndef BC_FORMATS_TCRYPT_H
#define BC_FORMATS_TCRYPT_H

#include "lib/formats/format.h"

/* Whether another passphrase might get past @err. */
bool bc_tcrypt_may_be_mistyped(const struct bc_request *request, int err);

#endif
