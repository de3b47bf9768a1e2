// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reads and writes for the rare modes. Workers convert both in pool pages, and may wait for the
 * cipher's driver. The caller's pages are only copied. So they never hold data that is not
 * authentic, and changing them meanwhile can neither spoil a tag nor make a good one fail.
 *
 *	write:	get pages, copy in, encrypt, submit
 *	read:	get pages, submit, decrypt, copy out
 *
 * As in io.c, only the pool queue waits for pages, and a request that has its pages no longer needs
 * that queue.
 */
#include "crypt.h"

static bool is_write(const struct bcrypt_io *io)
{
	return bcrypt_direction_of(io) == BCRYPT_ENCRYPT;
}

static unsigned int pages_needed(const struct bcrypt_io *io)
{
	return DIV_ROUND_UP(io->data.iter.bi_size, PAGE_SIZE) +
	       !!io->target->cipher.generic->metadata_size;
}

static u8 *address_in_buffer(const struct bcrypt_io *io, unsigned int offset)
{
	return page_address(io->buffer.vecs[offset / PAGE_SIZE].bv_page) + offset_in_page(offset);
}

static struct page *metadata_page(const struct bcrypt_io *io)
{
	return io->buffer.vecs[io->buffer.pages - 1].bv_page;
}

static void copy(struct bcrypt_io *io)
{
	struct bvec_iter iter;
	unsigned int done = 0;
	struct bio_vec vec;

	__bio_for_each_segment(vec, io->bio, iter, io->data.iter)
	{
		for (unsigned int at = 0, size; at < vec.bv_len; at += size, done += size) {
			char *ours = (char *)address_in_buffer(io, done);

			size = min_t(unsigned int, vec.bv_len - at,
				     PAGE_SIZE - offset_in_page(done));
			if (is_write(io))
				memcpy_from_page(ours, vec.bv_page, vec.bv_offset + at, size);
			else
				memcpy_to_page(vec.bv_page, vec.bv_offset + at, ours, size);
		}
	}
}

static blk_status_t report(const struct bcrypt_io *io, u64 sector, int err)
{
	const struct bcrypt_target *target = io->target;

	if (err != -EBADMSG) {
		DMERR_LIMIT("%s: the cipher failed at sector %llu",
			    dm_table_device_name(target->ti->table), sector);
		return BLK_STS_IOERR;
	}
	/* Log monitors look for these exact words of dm-crypt's. */
	DMERR_LIMIT("%pg: INTEGRITY AEAD ERROR, sector %llu", target->dev->bdev, sector);
	bcrypt_audit_forgery(target->dev->bdev, sector);
	return BLK_STS_PROTECTION;
}

static blk_status_t convert(struct bcrypt_io *io)
{
	struct bcrypt_generic_job *job = PTR_ALIGN((void *)(io + 1), __alignof__(*job));
	struct bcrypt_target *target = io->target;
	const struct bcrypt_generic *cipher = target->cipher.generic;
	unsigned int size = io->data.iter.bi_size;
	blk_status_t status = BLK_STS_OK;

	/* Only if a wipe raced with a resume, and the device below then stalled. */
	if (!bcrypt_key_state_get(&target->key_state))
		return BLK_STS_IOERR;
	job->cipher = cipher;
	job->encrypt = is_write(io);
	job->metadata = page_address(metadata_page(io));
	for (unsigned int done = 0; done < size && !status; done += cipher->iv.sector_size) {
		int err;

		job->data = address_in_buffer(io, done);
		job->position = io->data.position + (done >> SECTOR_SHIFT);
		job->offset = job->position - target->iv_offset;
		err = bcrypt_generic_convert(job);
		if (err)
			status = report(io, job->offset, err);
		job->metadata += cipher->metadata_size;
		cond_resched();
	}
	memzero_explicit(job, sizeof(*job) + cipher->request_size);
	bcrypt_key_state_put(&target->key_state);
	if (!status)
		this_cpu_add(target->counters->sectors[bcrypt_direction_of(io)],
			     size >> SECTOR_SHIFT);
	return status;
}

static void end(struct bcrypt_io *io, blk_status_t status)
{
	bcrypt_pool_put(&io->target->pool, &io->buffer);
	bcrypt_io_finish(io, status);
}

/* Clears the pages first, because the pool keeps them even after a wipe of the key. */
static void end_with_cleartext(struct bcrypt_io *io, blk_status_t status)
{
	for (unsigned int i = 0; i < io->buffer.pages; i++)
		clear_highpage(io->buffer.vecs[i].bv_page);
	end(io, status);
}

static void decrypt_work(struct work_struct *work)
{
	struct bcrypt_io *io = bcrypt_io_of_work(work);
	blk_status_t status = convert(io);

	if (!status)
		copy(io);
	end_with_cleartext(io, status);
}

static void transferred(struct bio *bio)
{
	struct bcrypt_io *io = container_of(bio, struct bcrypt_io, buffer_bio);
	blk_status_t status = bio->bi_status;

	bio_uninit(bio);
	if (status || is_write(io))
		end(io, status);
	else
		bcrypt_io_hand_over(io, decrypt_work);
}

static void submit(struct bcrypt_io *io)
{
	const struct bcrypt_generic *cipher = io->target->cipher.generic;
	struct bio *bio = &io->buffer_bio;

	bcrypt_io_make_bio(io, transferred);
	if (cipher->metadata_size && bcrypt_tags_attach(cipher, bio, metadata_page(io))) {
		bio->bi_status = BLK_STS_IOERR;
		transferred(bio);
		return;
	}
	dm_submit_bio_remap(io->bio, bio);
}

static void encrypt_and_submit(struct bcrypt_io *io)
{
	blk_status_t status;

	copy(io);
	status = convert(io);
	if (status)
		end_with_cleartext(io, status);
	else
		submit(io);
}

static void encrypt_work(struct work_struct *work)
{
	encrypt_and_submit(bcrypt_io_of_work(work));
}

static bool stays_in_map(const struct bcrypt_io *io)
{
	return is_write(io) && bcrypt_must_write_in_map(io->target->dev->bdev);
}

static void go_on_with_pages(struct bcrypt_io *io)
{
	if (stays_in_map(io))
		encrypt_and_submit(io);
	else if (is_write(io))
		bcrypt_io_hand_over(io, encrypt_work);
	else
		submit(io);
}

static void pool_work(struct work_struct *work)
{
	struct bcrypt_io *io = bcrypt_io_of_work(work);

	bcrypt_pool_wait(&io->target->pool, &io->buffer, pages_needed(io));
	if (!stays_in_map(io))
		go_on_with_pages(io);
}

void bcrypt_bounce_start(struct bcrypt_io *io)
{
	struct bcrypt_target *target = io->target;
	bool stays = stays_in_map(io);

	if (!bcrypt_pool_try_get(&target->pool, &io->buffer, pages_needed(io))) {
		this_cpu_inc(target->counters->pool_waits);
		bcrypt_io_queue(io, target->pool_queue, pool_work);
		if (!stays)
			return;
		/*
		 * The block layer has sent down what this task gave us before, so no pages wait in
		 * its bio list. Device-mapper relies on that too, when it waits for the zone.
		 */
		flush_work(&io->work);
	}
	go_on_with_pages(io);
}
