/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Pages for the ciphertext of writes. */
#ifndef BCRYPT_PAGE_POOL_H
#define BCRYPT_PAGE_POOL_H

#include <linux/bvec.h>
#include <linux/sizes.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

/* Larger bios are split. */
#define BCRYPT_MAX_IO_SIZE SZ_256K
#define BCRYPT_MAX_IO_PAGES (BCRYPT_MAX_IO_SIZE / PAGE_SIZE)

/* No reclaim, and no dipping into the emergency memory of a caller that is itself reclaiming. */
#define BCRYPT_GFP_AT_HAND (GFP_NOWAIT | __GFP_NOMEMALLOC | __GFP_NOWARN)

/* A stack of pages. */
struct bcrypt_stack {
	spinlock_t lock;
	unsigned int count;
	unsigned int room;
	bool used; /* since the last trim */
	struct page **pages;
} ____cacheline_aligned_in_smp;

struct bcrypt_pool {
	struct bcrypt_stack *caches;
	unsigned int cache_count;
	unsigned int borrow_limit;
	bool starved; /* a write sleeps in bcrypt_pool_wait() */
	wait_queue_head_t wait;
	struct delayed_work trim;
	struct bcrypt_stack reserve;
	atomic_t borrowed; /* pages in the caches count too */
};

struct bcrypt_buffer {
	struct bcrypt_stack *home; /* the reserve or a cache */
	unsigned int pages;
	struct bio_vec vecs[BCRYPT_MAX_IO_PAGES]; /* the pool sets only the pages */
};

/* Call destroy even if init fails. */
int bcrypt_pool_init(struct bcrypt_pool *pool);
void bcrypt_pool_destroy(struct bcrypt_pool *pool);

/* Gets all of @pages or none, without sleeping. */
bool bcrypt_pool_try_get(struct bcrypt_pool *pool, struct bcrypt_buffer *buffer,
			 unsigned int pages);

/* Sleeps until it has them. For one caller at a time, which must not be inside submit_bio(). */
void bcrypt_pool_wait(struct bcrypt_pool *pool, struct bcrypt_buffer *buffer, unsigned int pages);

/* Works in any context. */
void bcrypt_pool_put(struct bcrypt_pool *pool, struct bcrypt_buffer *buffer);

#endif
