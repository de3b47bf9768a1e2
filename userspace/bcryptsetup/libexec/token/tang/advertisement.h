/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A Tang server's advertisement: its public keys, in a JWS that its signing keys have signed. */
#ifndef BC_TANG_ADVERTISEMENT_H
#define BC_TANG_ADVERTISEMENT_H

#include "libexec/token/tang/point.h"

struct bc_tang_advertisement {
	bc_tang_point exchange_key;
	/* In SHA-256: of the wanted signing key if it has signed, and otherwise of the first. */
	char thumbprint[BC_TANG_THUMBPRINT_MAX + 1];
	bool has_wanted;
};

/* @wanted is a thumbprint in SHA-1 or SHA-2, or empty. Returns NULL, or what is wrong with @text. */
const char *bc_tang_advertisement_parse(struct bc_tang_advertisement *found, const char *text,
					size_t size, const char *wanted);

#endif
