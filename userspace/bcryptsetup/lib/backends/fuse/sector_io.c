// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/fuse/sector_io.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/*
 * A write of part of a sector reads, changes and rewrites all of it, and the device does the same
 * to its blocks. A read beside a write could see half a sector, which decrypts to noise. So each
 * request holds its sectors, widened to the device's blocks, and only readers share them.
 */
struct bc_fuse_range {
	TAILQ_ENTRY(bc_fuse_range) link;
	uint64_t start, end; /* on the device */
	bool writing;
};

void bc_fuse_io_init(struct bc_fuse_io *io, struct bc_fuse_state *state, struct bc_device *device,
		     struct bc_device *elsewhere)
{
	*io = (struct bc_fuse_io){
		.state = state,
		.device = device,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.cipher_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
		.flush_lock = PTHREAD_MUTEX_INITIALIZER,
		.range_left = PTHREAD_COND_INITIALIZER,
	};
	TAILQ_INIT(&io->ranges);
	bc_fuse_state_layout(state, &io->layout, &io->second);
	io->layout.conversion.elsewhere = elsewhere;
}

/* A request waits for older ones alone, so none starves and no two wait for each other. */
static bool must_wait(struct bc_fuse_io *io, const struct bc_fuse_range *range)
{
	for (const struct bc_fuse_range *older = TAILQ_FIRST(&io->ranges); older != range;
	     older = TAILQ_NEXT(older, link))
		if ((older->writing || range->writing) && older->start < range->end &&
		    range->start < older->end)
			return true;
	return false;
}

static void range_enter(struct bc_fuse_io *io, struct bc_fuse_range *range, uint64_t start,
			size_t span, bool writing)
{
	uint64_t block = io->device->block_size, at = io->state->offset + start;

	range->start = ROUND_DOWN(at, block);
	range->end = ROUND_UP(at + span, block);
	range->writing = writing;
	pthread_mutex_lock(&io->lock);
	TAILQ_INSERT_TAIL(&io->ranges, range, link);
	while (must_wait(io, range))
		pthread_cond_wait(&io->range_left, &io->lock);
	pthread_mutex_unlock(&io->lock);
}

static void range_leave(struct bc_fuse_io *io, struct bc_fuse_range *range)
{
	pthread_mutex_lock(&io->lock);
	TAILQ_REMOVE(&io->ranges, range, link);
	pthread_cond_broadcast(&io->range_left);
	pthread_mutex_unlock(&io->lock);
}

void bc_fuse_io_wipe_key(struct bc_fuse_io *io)
{
	pthread_rwlock_wrlock(&io->cipher_lock);
	bc_cipher_free(io->cipher);
	io->cipher = NULL;
	pthread_rwlock_unlock(&io->cipher_lock);
}

static int convert(struct bc_fuse_io *io, enum bcrypt_direction direction, uint8_t *dst,
		   const uint8_t *src, size_t span, uint64_t start)
{
	int err = -ENOKEY;

	pthread_rwlock_rdlock(&io->cipher_lock);
	if (io->cipher) {
		*(direction == BCRYPT_ENCRYPT ? &io->state->encrypted : &io->state->decrypted) +=
			span / BC_SECTOR;
		err = bc_cipher_crypt(io->cipher, direction, dst, src, span, start);
	}
	pthread_rwlock_unlock(&io->cipher_lock);
	return err;
}

static int decrypt(struct bc_fuse_io *io, uint8_t *sectors, size_t span, uint64_t start)
{
	return convert(io, BCRYPT_DECRYPT, sectors, sectors, span, start);
}

int bc_fuse_io_read(struct bc_fuse_io *io, uint8_t *scratch, const uint8_t **data, size_t size,
		    uint64_t offset)
{
	uint64_t start = ROUND_DOWN(offset, bc_layout_unit(&io->layout));
	size_t span = ROUND_UP(offset + size, bc_layout_unit(&io->layout)) - start;
	struct bc_fuse_range range;
	int err;

	range_enter(io, &range, start, span, false);
	err = bc_layout_read(&io->layout, io->device, scratch, span, start);
	range_leave(io, &range);
	*data = scratch + (offset - start);
	return err ?: decrypt(io, scratch, span, start);
}

static int load_sector(struct bc_fuse_io *io, uint8_t *sector, uint64_t start)
{
	size_t size = bc_layout_unit(&io->layout);

	return bc_layout_read(&io->layout, io->device, sector, size, start) ?:
		       decrypt(io, sector, size, start);
}

int bc_fuse_io_write(struct bc_fuse_io *io, uint8_t *scratch, const uint8_t *data, size_t size,
		     uint64_t offset)
{
	size_t sector = bc_layout_unit(&io->layout), head = offset % sector;
	size_t span = ROUND_UP(head + size, sector), last = span - sector;
	uint64_t start = offset - head;
	struct bc_fuse_range range;
	int err = 0;

	range_enter(io, &range, start, span, true);
	if (head)
		err = load_sector(io, scratch, start);
	if (!err && head + size < span && (last || !head))
		err = load_sector(io, scratch + last, start + last);
	if (!err && size < span) {
		memcpy(scratch + head, data, size);
		data = scratch;
	}
	err = err ?: convert(io, BCRYPT_ENCRYPT, scratch, data, span, start);
	err = err ?: bc_layout_write(&io->layout, io->device, scratch, span, start);
	range_leave(io, &range);
	return err;
}

int bc_fuse_io_flush(struct bc_fuse_io *io)
{
	if (io->state->read_only)
		return 0;
	/* One at a time, or a second could report success before the first has noted its failure. */
	pthread_mutex_lock(&io->flush_lock);
	if (TEMP_FAILURE_RETRY(fdatasync(io->device->fd)))
		io->state->flush_error = -errno;
	pthread_mutex_unlock(&io->flush_lock);
	return io->state->flush_error;
}
