// SPDX-License-Identifier: GPL-2.0-or-later
/* Reading and writing cleartext at any offset, with no help from the kernel. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/device/free_space.h"
#include "lib/ops/unlock.h"
#include "lib/transfer/transfer.h"

#define CHUNK BC_MIB

struct bc_cleartext {
	struct bc_source source;
	struct bc_transfer transfer;
	uint8_t *buffer; /* holds cleartext only within a call */
	struct bc_failure lost; /* the kernel tells of a lost write only once */
};

static void release(struct bc_cleartext *cleartext)
{
	bc_transfer_release(&cleartext->transfer);
	bc_source_release(&cleartext->source);
	free(cleartext->buffer);
	free(cleartext);
}

static int unlock(struct bcs_volume *volume, struct bc_request *request)
{
	struct bc_cleartext *cleartext;
	struct bc_source *source;
	int err;

	if (volume->cleartext)
		return -EBUSY;
	cleartext = calloc(1, sizeof(*cleartext));
	if (!cleartext)
		return bc_fail_memory();
	source = &cleartext->source;
	source->request = request;
	source->use = request->flags & BCS_READ_ONLY ? BC_SOURCE_READ : BC_SOURCE_WRITE;
	cleartext->buffer = bc_device_buffer(CHUNK);
	err = cleartext->buffer ? bc_source_unlock(source) : -ENOMEM;
	source->request = NULL;
	if (!err)
		err = bc_transfer_init(&cleartext->transfer, source->data, &source->layout);
	if (err) {
		release(cleartext);
		return err;
	}
	if (!source->read_only)
		bc_room_warn_of_holes(source->data);
	volume->cleartext = cleartext;
	return 0;
}

enum bcs_status bcs_unlock(struct bcs_volume *volume, struct bcs_key *key, unsigned int flags)
{
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE | BCS_READ_ONLY,
			      unlock(volume, request));
}

uint64_t bcs_size(const struct bcs_volume *volume)
{
	return volume->cleartext ? volume->cleartext->source.layout.size : 0;
}

static int check_range(const struct bcs_volume *volume, size_t size, uint64_t offset)
{
	if (!volume->cleartext)
		return bc_fail(-EINVAL, "%s is not unlocked; call {bcs_unlock()} first",
			       volume->params.device);
	if (offset > bcs_size(volume) || size > bcs_size(volume) - offset)
		return bc_fail(-EINVAL,
			       "%s has %" PRIu64 " bytes of cleartext, so %zu at %" PRIu64
			       " pass its end",
			       volume->params.device, bcs_size(volume), size, offset);
	return 0;
}

/* A part of a request, and the whole sectors around it. */
struct piece {
	uint64_t start;
	size_t skipped, size, span;
};

static struct piece next_piece(const struct bc_layout *layout, size_t left, uint64_t offset)
{
	size_t skipped = offset % bc_layout_unit(layout), size = MIN(left, CHUNK - skipped);

	return (struct piece){ offset - skipped, skipped, size,
			       ROUND_UP(skipped + size, bc_layout_unit(layout)) };
}

static int read_piece(struct bc_cleartext *cleartext, uint8_t *out, struct piece piece)
{
	int err =
		bc_transfer_read(&cleartext->transfer, cleartext->buffer, piece.span, piece.start);

	if (!err)
		memcpy(out, cleartext->buffer + piece.skipped, piece.size);
	return err;
}

static int write_piece(struct bc_cleartext *cleartext, const uint8_t *in, struct piece piece)
{
	const struct bc_transfer *transfer = &cleartext->transfer;
	size_t sector = bc_layout_unit(transfer->layout), last = piece.span - sector;
	uint8_t *buffer = cleartext->buffer;
	int err = piece.skipped ? bc_transfer_read(transfer, buffer, sector, piece.start) : 0;

	if (!err && piece.skipped + piece.size < piece.span)
		err = bc_transfer_read(transfer, buffer + last, sector, piece.start + last);
	if (err)
		return err;
	memcpy(buffer + piece.skipped, in, piece.size);
	err = bc_cipher_crypt(transfer->cipher, BCRYPT_ENCRYPT, buffer, buffer, piece.span,
			      piece.start);
	if (err)
		return err;
	return bc_layout_write(transfer->layout, transfer->device, buffer, piece.span, piece.start);
}

/* Into @out, or else from @in. */
static int copy(struct bcs_volume *volume, uint8_t *out, const uint8_t *in, size_t size,
		uint64_t offset)
{
	struct bc_cleartext *cleartext = volume->cleartext;
	int err = check_range(volume, size, offset);

	if (!err && size && !out && !in)
		err = bc_fail(-EINVAL, "the buffer is NULL");
	if (!err && in && cleartext->source.read_only)
		err = bc_fail(-EROFS, "%s was unlocked with {BCS_READ_ONLY}",
			      volume->params.device);
	for (size_t done = 0; !err && done < size;) {
		struct piece piece =
			next_piece(&cleartext->source.layout, size - done, offset + done);

		err = out ? read_piece(cleartext, out + done, piece) :
			    write_piece(cleartext, in + done, piece);
		explicit_bzero(cleartext->buffer, piece.span);
		done += piece.size;
	}
	return err;
}

enum bcs_status bcs_read(struct bcs_volume *volume, void *buffer, size_t size, uint64_t offset)
{
	return BC_CALL(volume->context, 0, 0, copy(volume, buffer, NULL, size, offset));
}

enum bcs_status bcs_write(struct bcs_volume *volume, const void *buffer, size_t size,
			  uint64_t offset)
{
	return BC_CALL(volume->context, 0, 0, copy(volume, NULL, buffer, size, offset));
}

static int flush(struct bc_cleartext *cleartext)
{
	struct bc_device *data = cleartext->source.data;

	if (!cleartext->source.read_only && !cleartext->lost.err)
		cleartext->lost =
			bc_failure_save(bc_device_flush(data) ?: bc_device_check_kept(data));
	return bc_failure_restore(&cleartext->lost);
}

enum bcs_status bcs_flush(struct bcs_volume *volume)
{
	return BC_CALL(volume->context, 0, 0,
		       check_range(volume, 0, 0) ?: flush(volume->cleartext));
}

static int lock(struct bcs_volume *volume)
{
	int err = flush(volume->cleartext);

	release(volume->cleartext);
	volume->cleartext = NULL;
	return err;
}

enum bcs_status bcs_lock(struct bcs_volume *volume)
{
	return BC_CALL(volume->context, 0, 0, volume->cleartext ? lock(volume) : 0);
}
