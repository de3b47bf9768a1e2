/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The McCallum-Relyea exchange, without the network. The letters are those of format-spec/tokens.md. */
#ifndef BC_TANG_EXCHANGE_H
#define BC_TANG_EXCHANGE_H

#include "libexec/token/tang/point.h"

/* Fills in the client key that goes with @part's server key. */
bool bc_tang_enrol(struct bc_tang_part *part, uint8_t secret[BC_TOKEN_SECRET_SIZE]);

struct bc_tang_recovery {
	char key_id[BC_TANG_THUMBPRINT_MAX + 1]; /* the thumbprint of S */
	char request[320]; /* C + eG, as a JWK */
	json_t *blinding; /* eS */
};

/* False, with nothing to end, if a key of @part is not on its curve. */
bool bc_tang_recovery_begin(struct bc_tang_recovery *recovery, const struct bc_tang_part *part);
/* False unless @answer is a point of that curve. Whether it is the right one, only the lock shows. */
bool bc_tang_recovery_unblind(const struct bc_tang_recovery *recovery, const char *answer,
			      size_t size, uint8_t secret[BC_TOKEN_SECRET_SIZE]);
void bc_tang_recovery_end(struct bc_tang_recovery *recovery);

#endif
