/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cleartext's end of a transfer: a file, a block device or a pipe, used from start to end. */
#ifndef BC_TRANSFER_STREAM_H
#define BC_TRANSFER_STREAM_H

#include <sys/stat.h>

#include "lib/device/device.h"

struct bc_stream {
	const char *name; /* for messages */
	int fd;
	struct bc_device *device; /* owns @fd, where the output is a named file or block device */
	bool stored; /* a file or a block device, as against a pipe */
	uint64_t size; /* of what there is to read, if stored */
};

/* Whether @path is "-", or another name for the standard descriptor @fd. */
bool bc_stream_is_standard(const char *path, int fd);
/* Whether the input, or the output called @path, is the file or block device @other. */
bool bc_stream_reads(const struct bc_stream *input, int other);
bool bc_stream_would_write_to(const char *path, int other);
bool bc_stream_would_write(const char *path, const char *other);

int bc_stream_open_input(struct bc_stream *stream, const char *path);

/* What can be known of the output before anyone is asked for a passphrase. Changes nothing. */
int bc_stream_check_output(const char *path, bool overwrite);
/* A file ends up empty, with mode 0600. A block device must be unused, and hold @size bytes. */
int bc_stream_open_output(struct bc_stream *stream, const char *path, bool overwrite,
			  uint64_t size);

/* Both set *@size to how many bytes were moved. Only the input's end or an error makes it less. */
int bc_stream_read(struct bc_stream *stream, uint8_t *buffer, size_t *size);
int bc_stream_write(struct bc_stream *stream, const uint8_t *buffer, size_t *size);
int bc_stream_flush(struct bc_stream *stream);

/* Safe after a failed open. */
void bc_stream_close(struct bc_stream *stream);

#endif
