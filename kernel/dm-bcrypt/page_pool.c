// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A write borrows its pages from the allocator, if that needs no reclaim and the borrowing limit
 * allows it. Afterwards they go to a cache, one of several so that CPUs rarely share a lock. A
 * cache is a stack: the pages that come out first are still in the CPU's cache, and unlike the
 * allocator's they are not zeroed on the way. A cache that goes unused for a second is emptied.
 *
 * Failing that, a write takes all its pages from the mapping's reserve, which never shrinks.
 *
 * This cannot deadlock. A write gets all its pages or none, so nobody waits while holding some.
 * A write that has pages needs nothing more from the pool to finish. And the reserve can serve the
 * largest write alone, so once those ahead have finished, the one that waits goes on.
 */
#include <linux/mm.h>
#include <linux/slab.h>

#include "page_pool.h"

#define RESERVE_PAGES (4 * BCRYPT_MAX_IO_PAGES)
#define MAX_CACHES 16
#define MAX_CACHE_PAGES (SZ_4M / PAGE_SIZE)
#define MAX_BORROWED_PAGES (60 * SZ_1M / PAGE_SIZE)
#define BORROWED_SHARE_OF_MEMORY 64

static int stack_init(struct bcrypt_stack *stack, unsigned int room)
{
	spin_lock_init(&stack->lock);
	stack->room = room;
	stack->pages = kmalloc_array(room, sizeof(*stack->pages), GFP_KERNEL);
	return stack->pages ? 0 : -ENOMEM;
}

static void stack_destroy(struct bcrypt_stack *stack)
{
	while (stack->count)
		__free_page(stack->pages[--stack->count]);
	kfree(stack->pages);
}

/* Starts @buffer with up to @most pages, if the stack has @least. Keeps their order. */
static bool pop(struct bcrypt_stack *stack, struct bcrypt_buffer *buffer, unsigned int least,
		unsigned int most)
{
	unsigned long flags;
	unsigned int count;

	spin_lock_irqsave(&stack->lock, flags);
	stack->used = true;
	count = stack->count < least ? 0 : min(stack->count, most);
	stack->count -= count;
	for (unsigned int i = 0; i < count; i++)
		buffer->vecs[i].bv_page = stack->pages[stack->count + i];
	spin_unlock_irqrestore(&stack->lock, flags);

	buffer->home = stack;
	buffer->pages = count;
	return count == most;
}

/* Returns how many of the buffer's pages, from the first on, the stack had room for. */
static unsigned int push(struct bcrypt_stack *stack, const struct bcrypt_buffer *buffer)
{
	unsigned long flags;
	unsigned int count;

	spin_lock_irqsave(&stack->lock, flags);
	count = min(buffer->pages, stack->room - stack->count);
	for (unsigned int i = 0; i < count; i++)
		stack->pages[stack->count + i] = buffer->vecs[i].bv_page;
	stack->count += count;
	spin_unlock_irqrestore(&stack->lock, flags);
	return count;
}

/* Gives back one page, unless the cache is empty or in use again. */
static bool shrink(struct bcrypt_pool *pool, struct bcrypt_stack *cache)
{
	struct page *page = NULL;

	spin_lock_irq(&cache->lock);
	if (!cache->used && cache->count)
		page = cache->pages[--cache->count];
	spin_unlock_irq(&cache->lock);
	if (!page)
		return false;
	__free_page(page);
	atomic_dec(&pool->borrowed);
	return true;
}

static void trim_later(struct bcrypt_pool *pool)
{
	queue_delayed_work(system_long_wq, &pool->trim, HZ);
}

static void trim(struct work_struct *work)
{
	struct bcrypt_pool *pool = container_of(work, struct bcrypt_pool, trim.work);

	for (unsigned int i = 0; i < pool->cache_count; i++) {
		struct bcrypt_stack *cache = &pool->caches[i];

		while (shrink(pool, cache))
			cond_resched();
		spin_lock_irq(&cache->lock);
		cache->used = false;
		spin_unlock_irq(&cache->lock);
	}
	if (atomic_read(&pool->borrowed))
		trim_later(pool);
}

int bcrypt_pool_init(struct bcrypt_pool *pool)
{
	unsigned int count = min_t(unsigned int, roundup_pow_of_two(nr_cpu_ids), MAX_CACHES);
	struct bcrypt_stack *reserve = &pool->reserve;
	unsigned int room;
	int err;

	init_waitqueue_head(&pool->wait);
	INIT_DELAYED_WORK(&pool->trim, trim);
	pool->borrow_limit = min_t(unsigned long, totalram_pages() / BORROWED_SHARE_OF_MEMORY,
				   MAX_BORROWED_PAGES);
	/* Full caches must leave a busy CPU something to borrow. */
	room = min_t(unsigned int, pool->borrow_limit / 2 / count, MAX_CACHE_PAGES);
	pool->caches = kcalloc(count, sizeof(*pool->caches), GFP_KERNEL);
	if (!pool->caches)
		return -ENOMEM;
	pool->cache_count = count;

	err = stack_init(reserve, RESERVE_PAGES);
	for (unsigned int i = 0; i < count && !err; i++)
		err = stack_init(&pool->caches[i], room);
	for (; reserve->count < RESERVE_PAGES && !err; reserve->count++) {
		reserve->pages[reserve->count] = alloc_page(GFP_KERNEL);
		if (!reserve->pages[reserve->count])
			return -ENOMEM;
	}
	return err;
}

void bcrypt_pool_destroy(struct bcrypt_pool *pool)
{
	if (!pool->caches)
		return;
	cancel_delayed_work_sync(&pool->trim);
	for (unsigned int i = 0; i < pool->cache_count; i++) {
		atomic_sub(pool->caches[i].count, &pool->borrowed);
		stack_destroy(&pool->caches[i]);
	}
	WARN_ON(atomic_read(&pool->borrowed));
	stack_destroy(&pool->reserve);
	kfree(pool->caches);
}

static bool borrow(struct bcrypt_pool *pool, struct bcrypt_buffer *buffer, unsigned int pages)
{
	if (atomic_add_return(pages - buffer->pages, &pool->borrowed) <= pool->borrow_limit) {
		for (; buffer->pages < pages; buffer->pages++) {
			struct page *page = alloc_page(BCRYPT_GFP_AT_HAND);

			if (!page)
				break;
			buffer->vecs[buffer->pages].bv_page = page;
		}
		trim_later(pool);
	}
	if (buffer->pages == pages)
		return true;
	atomic_sub(pages - buffer->pages, &pool->borrowed);
	return false;
}

bool bcrypt_pool_try_get(struct bcrypt_pool *pool, struct bcrypt_buffer *buffer, unsigned int pages)
{
	/* Any cache is correct, so it does no harm if the task moves to another CPU. */
	unsigned int index = raw_smp_processor_id() & (pool->cache_count - 1);

	/* A stream of small writes must not keep a large one waiting for ever. */
	if (unlikely(READ_ONCE(pool->starved)))
		return false;
	if (pop(&pool->caches[index], buffer, 0, pages) || borrow(pool, buffer, pages))
		return true;
	bcrypt_pool_put(pool, buffer);
	return pop(&pool->reserve, buffer, pages, pages);
}

void bcrypt_pool_wait(struct bcrypt_pool *pool, struct bcrypt_buffer *buffer, unsigned int pages)
{
	if (bcrypt_pool_try_get(pool, buffer, pages))
		return;
	/* Whoever refills the reserve after we have looked at it takes its lock, and so sees this. */
	WRITE_ONCE(pool->starved, true);
	wait_event(pool->wait, pop(&pool->reserve, buffer, pages, pages));
	WRITE_ONCE(pool->starved, false);
}

void bcrypt_pool_put(struct bcrypt_pool *pool, struct bcrypt_buffer *buffer)
{
	unsigned int kept = push(buffer->home, buffer);

	if (kept < buffer->pages) {
		for (unsigned int i = kept; i < buffer->pages; i++)
			__free_page(buffer->vecs[i].bv_page);
		atomic_sub(buffer->pages - kept, &pool->borrowed);
	}
	if (unlikely(READ_ONCE(pool->starved)) && buffer->home == &pool->reserve)
		wake_up(&pool->wait);
}
