/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Taking a key into the server, on a thread that leaves no trace of it. */
#ifndef BC_BACKENDS_FUSE_SERVER_KEY_H
#define BC_BACKENDS_FUSE_SERVER_KEY_H

#include <openssl/sha.h>

#include "lib/backends/fuse/sector_io.h"

/* Starts as all zero. */
struct bc_fuse_key_digest {
	bool noted;
	uint8_t bytes[SHA512_DIGEST_LENGTH];
};

/* Note the first key, and refuse any other with -EKEYREJECTED. Gives @io a cipher if it has none. */
int bc_fuse_key_take(struct bc_fuse_io *io, struct bc_fuse_key_digest *first,
		     const struct bc_secret *key);

#endif
