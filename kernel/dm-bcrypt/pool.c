// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each mapping owns a reserve, split into shards so that CPUs rarely share a lock. A shard is a
 * stack: the pages that come out first are still in the cache, and unlike the page allocator's
 * they are not zeroed on the way. What a shard lacks is borrowed from the allocator, if it has
 * pages at hand and the limit allows.
 *
 * This cannot deadlock. A write gets all its pages or none, so nobody waits while holding some.
 * A write that has pages needs nothing more from the pool to finish. And every shard can serve
 * the largest write alone, so once those ahead have finished, the one that waits goes on.
 */
#include <linux/mm.h>
#include <linux/slab.h>

#include "pool.h"

#define RESERVE_PAGES (SZ_4M / PAGE_SIZE)
#define MAX_SHARDS (RESERVE_PAGES / BCRYPT_MAX_IO_PAGES)
#define MAX_BORROWED_PAGES (60 * SZ_1M / PAGE_SIZE)
#define BORROWED_SHARE_OF_MEMORY 64

/* No reclaim, and no dipping into the emergency memory of a caller that is itself reclaiming. */
#define BORROW_GFP (GFP_NOWAIT | __GFP_NOMEMALLOC | __GFP_NOWARN)

struct bcrypt_shard {
	spinlock_t lock;
	unsigned int free;
	struct page **pages;
} ____cacheline_aligned_in_smp;

static int fill_shard(struct bcrypt_shard *shard, unsigned int pages)
{
	spin_lock_init(&shard->lock);
	shard->pages = kmalloc_array(pages, sizeof(*shard->pages), GFP_KERNEL);
	if (!shard->pages)
		return -ENOMEM;
	for (; shard->free < pages; shard->free++) {
		shard->pages[shard->free] = alloc_page(GFP_KERNEL);
		if (!shard->pages[shard->free])
			return -ENOMEM;
	}
	return 0;
}

int bcrypt_pool_init(struct bcrypt_pool *pool)
{
	unsigned int count = min_t(unsigned int, roundup_pow_of_two(nr_cpu_ids), MAX_SHARDS);
	int err = 0;

	init_waitqueue_head(&pool->wait);
	pool->borrow_limit = min_t(unsigned long, totalram_pages() / BORROWED_SHARE_OF_MEMORY,
				   MAX_BORROWED_PAGES);
	pool->shards = kcalloc(count, sizeof(*pool->shards), GFP_KERNEL);
	if (!pool->shards)
		return -ENOMEM;
	pool->shard_count = count;
	for (unsigned int i = 0; i < count && !err; i++)
		err = fill_shard(&pool->shards[i], RESERVE_PAGES / count);
	return err;
}

void bcrypt_pool_destroy(struct bcrypt_pool *pool)
{
	WARN_ON(atomic_read(&pool->borrowed));
	for (unsigned int i = 0; i < pool->shard_count; i++) {
		struct bcrypt_shard *shard = &pool->shards[i];

		while (shard->free)
			__free_page(shard->pages[--shard->free]);
		kfree(shard->pages);
	}
	kfree(pool->shards);
}

/* Starts @buffer with up to @most pages, if the shard has @least. Keeps their order. */
static bool take_reserved(struct bcrypt_shard *shard, struct bcrypt_buffer *buffer,
			  unsigned int least, unsigned int most)
{
	unsigned long flags;
	unsigned int count;

	spin_lock_irqsave(&shard->lock, flags);
	count = shard->free < least ? 0 : min(shard->free, most);
	shard->free -= count;
	for (unsigned int i = 0; i < count; i++)
		buffer->vecs[i].bv_page = shard->pages[shard->free + i];
	spin_unlock_irqrestore(&shard->lock, flags);

	buffer->shard = shard;
	buffer->reserved = count;
	buffer->pages = count;
	return count == most;
}

static bool borrow(struct bcrypt_pool *pool, struct bcrypt_buffer *buffer, unsigned int pages)
{
	if (atomic_add_return(pages - buffer->pages, &pool->borrowed) <= pool->borrow_limit) {
		for (; buffer->pages < pages; buffer->pages++) {
			struct page *page = alloc_page(BORROW_GFP);

			if (!page)
				break;
			buffer->vecs[buffer->pages].bv_page = page;
		}
	}
	if (buffer->pages == pages)
		return true;
	atomic_sub(pages - buffer->pages, &pool->borrowed);
	return false;
}

bool bcrypt_pool_try_get(struct bcrypt_pool *pool, struct bcrypt_buffer *buffer, unsigned int pages)
{
	/* Any shard is correct, so it does no harm if the task moves to another CPU. */
	unsigned int index = raw_smp_processor_id() & (pool->shard_count - 1);

	/* A stream of small writes must not keep a large one waiting for ever. */
	if (unlikely(READ_ONCE(pool->starved)))
		return false;
	if (take_reserved(&pool->shards[index], buffer, 0, pages) || borrow(pool, buffer, pages))
		return true;
	bcrypt_pool_put(pool, buffer);
	return false;
}

static bool take_from_any_shard(struct bcrypt_pool *pool, struct bcrypt_buffer *buffer,
				unsigned int pages)
{
	for (unsigned int i = 0; i < pool->shard_count; i++)
		if (take_reserved(&pool->shards[i], buffer, pages, pages))
			return true;
	return false;
}

void bcrypt_pool_wait(struct bcrypt_pool *pool, struct bcrypt_buffer *buffer, unsigned int pages)
{
	if (bcrypt_pool_try_get(pool, buffer, pages))
		return;
	/* Whoever refills a shard after we have looked at it takes its lock, and so sees this. */
	WRITE_ONCE(pool->starved, true);
	wait_event(pool->wait, take_from_any_shard(pool, buffer, pages));
	WRITE_ONCE(pool->starved, false);
}

void bcrypt_pool_put(struct bcrypt_pool *pool, struct bcrypt_buffer *buffer)
{
	struct bcrypt_shard *shard = buffer->shard;
	unsigned int reserved = buffer->reserved;
	unsigned long flags;

	if (buffer->pages > reserved) {
		for (unsigned int i = reserved; i < buffer->pages; i++)
			__free_page(buffer->vecs[i].bv_page);
		atomic_sub(buffer->pages - reserved, &pool->borrowed);
	}
	if (!reserved)
		return;

	spin_lock_irqsave(&shard->lock, flags);
	for (unsigned int i = 0; i < reserved; i++)
		shard->pages[shard->free + i] = buffer->vecs[i].bv_page;
	shard->free += reserved;
	spin_unlock_irqrestore(&shard->lock, flags);
	if (unlikely(READ_ONCE(pool->starved)))
		wake_up(&pool->wait);
}
