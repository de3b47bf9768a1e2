/* SPDX-License-Identifier: GPL-2.0-or-later */
/* TrueCrypt and VeraCrypt volumes. Their headers are only ever read. */
#ifndef BC_FOREIGN_TCRYPT_UNLOCK_H
#define BC_FOREIGN_TCRYPT_UNLOCK_H

#include "lib/cipher/layout.h"
#include "lib/device/device.h"

#define BC_TCRYPT_PIM_MAX 2147468 /* VeraCrypt's own limit */

struct bc_tcrypt_request {
	struct bc_device *header, *data;
	struct bc_secret passphrase;
	struct bc_secret pool; /* of the key files, as tcrypt_pool.h makes it; empty for none */
	uint32_t pim; /* 0 for none */
	bool hidden, backup; /* which of the four headers */
	const char *hash, *cipher; /* try only these; NULL for all */
};

/*
 * -EKEYREJECTED if no header opens, which is also what any other kind of device gives; but -ENOMEM
 * if Argon2id could not be tried.
 */
int bc_tcrypt_unlock(const struct bc_tcrypt_request *request, struct bc_layout *layout);

#endif
