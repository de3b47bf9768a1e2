// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/transfer/transfer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/host.h"
#include "base/text.h"
#include "lib/transfer/pipeline.h"

#define SECTOR_MAX 4096
#define WRITEBACK_STEP (8 * BC_MIB)

struct job {
	const struct bc_transfer *transfer;
	struct bc_stream *stream;
	const char *step;
	uint64_t total; /* 0 if unknown */
	int written_fd; /* where the output lands in the page cache, or -1 */
};

int bc_transfer_init(struct bc_transfer *transfer, struct bc_device *device,
		     const struct bc_layout *layout)
{
	int err;

	*transfer = (struct bc_transfer){ .device = device, .layout = layout };
	if (layout->integrity.algorithm[0])
		return bc_fail(-EOPNOTSUPP,
			       "%s has integrity (%s), which only the kernel can check; "
			       "open it as root and copy through /dev/mapper (unsupported-cipher)",
			       device->path, layout->integrity.algorithm);
	err = bc_cipher_new(&transfer->cipher, layout);
	if (err == -EOPNOTSUPP)
		return bc_fail(
			err,
			"%s: %s; open it as root and copy through /dev/mapper (unsupported-cipher)",
			device->path, bc_error_message());
	return err;
}

void bc_transfer_release(struct bc_transfer *transfer)
{
	bc_cipher_free(transfer->cipher);
	transfer->cipher = NULL;
}

int bc_transfer_check_input(const struct bc_transfer *transfer, const struct bc_stream *input)
{
	if (input->size <= transfer->layout->size)
		return 0;
	return bc_fail(-EFBIG,
		       "%s is too large: it has %" PRIu64 " bytes and %s holds %" PRIu64
		       "; nothing was written; resize the volume",
		       input->name, input->size, transfer->device->path, transfer->layout->size);
}

int bc_transfer_read(const struct bc_transfer *transfer, uint8_t *data, size_t size,
		     uint64_t offset)
{
	int err = bc_layout_read(transfer->layout, transfer->device, data, size, offset);

	return err ? err :
		     bc_cipher_crypt(transfer->cipher, BCRYPT_DECRYPT, data, data, size, offset);
}

static int note_written(const struct job *job, const struct bc_chunk *chunk)
{
	uint64_t done = chunk->offset + chunk->size;

	/*
	 * Have the disk write while we work, so that the last flush has little left to do and the
	 * progress is true. It does not wait, and so leaves any error for that flush to find.
	 */
	if (job->written_fd >= 0 && done / WRITEBACK_STEP != chunk->offset / WRITEBACK_STEP)
		sync_file_range(job->written_fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	return bc_progress(job->step, done, job->total);
}

static int decrypt_chunk(void *context, struct bc_chunk *chunk)
{
	const struct job *job = context;

	return bc_transfer_read(job->transfer, chunk->data, chunk->size, chunk->offset);
}

static int put_cleartext(void *context, struct bc_chunk *chunk)
{
	const struct job *job = context;
	int err = bc_stream_write(job->stream, chunk->data, &chunk->size);

	return err ?: note_written(job, chunk);
}

int bc_transfer_export(const struct bc_transfer *transfer, struct bc_stream *output)
{
	uint64_t size = transfer->layout->size, done;
	struct job job = { transfer, output, "exporting", size, output->stored ? output->fd : -1 };
	struct bc_pipeline pipeline = {
		.convert = decrypt_chunk,
		.put = put_cleartext,
		.context = &job,
		.limit = size,
		.direct_io = transfer->device->is_block,
	};
	int err = bc_pipeline_run(&pipeline, &done);

	if (err)
		return bc_fail(err,
			       "%s; only the first %" PRIu64 " of %" PRIu64 " bytes were exported",
			       bc_error_message(), done, size);
	return bc_stream_flush(output);
}

static int take_cleartext(void *context, struct bc_chunk *chunk)
{
	const struct job *job = context;

	return bc_stream_read(job->stream, chunk->data, &chunk->size);
}

static int encrypt_chunk(void *context, struct bc_chunk *chunk)
{
	const struct bc_transfer *transfer = ((const struct job *)context)->transfer;
	size_t sector_size = bc_layout_unit(transfer->layout), part = chunk->size % sector_size;

	/* The input ends inside a sector, whose remainder stays as it was. */
	if (part) {
		uint8_t old[SECTOR_MAX];
		int err = bc_transfer_read(transfer, old, sector_size,
					   chunk->offset + chunk->size - part);

		if (err)
			return err;
		memcpy(chunk->data + chunk->size, old + part, sector_size - part);
		explicit_bzero(old, sizeof(old));
	}
	return bc_cipher_crypt(transfer->cipher, BCRYPT_ENCRYPT, chunk->data, chunk->data,
			       ROUND_UP(chunk->size, sector_size), chunk->offset);
}

static int put_ciphertext(void *context, struct bc_chunk *chunk)
{
	const struct job *job = context;
	const struct bc_layout *layout = job->transfer->layout;
	int err = bc_layout_write(layout, job->transfer->device, chunk->data,
				  ROUND_UP(chunk->size, bc_layout_unit(layout)), chunk->offset);

	if (err)
		chunk->size = 0;
	return err ?: note_written(job, chunk);
}

static int check_input_ended(const struct bc_transfer *transfer, struct bc_stream *input)
{
	size_t more = 1;
	uint8_t byte;
	int err = bc_stream_read(input, &byte, &more);

	if (!err && more)
		return bc_fail(-EFBIG, "%s is too large for %s", input->name,
			       transfer->device->path);
	return err;
}

int bc_transfer_import(const struct bc_transfer *transfer, struct bc_stream *input)
{
	struct bc_device *device = transfer->device;
	struct job job = { transfer, input, "importing", input->size,
			   device->is_block ? -1 : device->fd };
	struct bc_pipeline pipeline = {
		.take = take_cleartext,
		.convert = encrypt_chunk,
		.put = put_ciphertext,
		.context = &job,
		.limit = transfer->layout->size,
		.direct_io = device->is_block,
	};
	struct bc_failure failure;
	uint64_t done;
	int flush_err, err = bc_pipeline_run(&pipeline, &done);

	if (!err && done == pipeline.limit)
		err = check_input_ended(transfer, input);
	failure = bc_failure_save(err);
	flush_err = bc_device_flush(device);
	if (err)
		return bc_fail(err, "%s; only the first %" PRIu64 " bytes were imported%s",
			       failure.message, done,
			       flush_err ? ", and flushing those failed" : "");
	if (!done)
		bc_warn("%s is empty, so %s is as it was", input->name, device->path);
	return flush_err;
}
