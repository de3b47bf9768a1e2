/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Swap under a random key that is stored nowhere. */
#ifndef BC_SWAP_SWAP_H
#define BC_SWAP_SWAP_H

#include "lib/mapping/mapping.h"

/* Which devices may become swap. Each level includes those before it. */
enum bc_swap_consent {
	BC_SWAP_OURS, /* only one with our swap header, which is then never written */
	BC_SWAP_UNUSED, /* an old swap area, or a blank device */
	BC_SWAP_ANY, /* all but a volume with keys */
};

struct bc_swap_request {
	const char *name, *backend; /* as in struct bc_open_request */
	enum bc_swap_consent consent;
	const char *uuid, *label; /* NULL keeps what the header has */
	const char *cipher;
	size_t key_size; /* in bytes; 0 for the cipher's usual one */
	uint32_t sector_size;
	bool allow_discards;
};

/* Claim the writable @device, give it a header if need be, map it, and swap to it. */
int bc_swap_start(struct bc_device *device, const struct bc_swap_request *request);
/* swapoff. Does nothing to other types of mapping: their swap is the user's to turn off. */
int bc_swap_stop(const struct bc_mapping *mapping);

#endif
