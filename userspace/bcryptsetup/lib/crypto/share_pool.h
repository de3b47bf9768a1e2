/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The shares that a user gave, good and bad, and the search for enough good ones among them. */
#ifndef BC_CRYPTO_SHARE_POOL_H
#define BC_CRYPTO_SHARE_POOL_H

#include "lib/crypto/secret_sharing.h"

struct bc_pool;

/* NULL when memory is out. */
struct bc_pool *bc_pool_new(const uint8_t *volume_id);
/* Takes NULL. */
void bc_pool_free(struct bc_pool *pool);

/*
 * Takes all the shares in @text, which is the file @path, or was typed if that is NULL. @path must
 * outlive the pool. -EKEYREJECTED tells of the first share at fault, and the pool is still of use.
 */
int bc_pool_add(struct bc_pool *pool, struct bc_secret text, const char *path);

/* Of the set that is nearest to its threshold. Both are 0 while the pool is empty. */
struct bc_pool_count {
	unsigned int given, needed;
};

struct bc_pool_count bc_pool_count(const struct bc_pool *pool);
/* The named result for a pool without enough shares of any set. */
int bc_pool_fail_short(const struct bc_pool *pool);

/*
 * The likeliest secret that has not been given out yet, or NULL. Each costs the caller a KDF, so
 * there are few; but one altered share never hides the right one. It lasts as long as the pool.
 */
const uint8_t *bc_pool_next_secret(struct bc_pool *pool);
/* The last secret was right: warn of each share that disagrees with it, or was at fault. */
void bc_pool_warn_of_bad_shares(const struct bc_pool *pool);

#endif
