// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/transfer/stream.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "lib/device/claim.h"

bool bc_stream_is_standard(const char *path, int fd)
{
	return !strcmp(path, "-") ||
	       !strcmp(path, fd == STDIN_FILENO ? "/dev/stdin" : "/dev/stdout");
}

static bool examine_output(const char *path, struct stat *st)
{
	return !(bc_stream_is_standard(path, STDOUT_FILENO) ? fstat(STDOUT_FILENO, st) :
							      stat(path, st));
}

static bool is_stored(const struct stat *st)
{
	return S_ISREG(st->st_mode) || S_ISBLK(st->st_mode);
}

static bool is_same(const struct stat *a, const struct stat *b)
{
	if (S_ISBLK(a->st_mode))
		return S_ISBLK(b->st_mode) && a->st_rdev == b->st_rdev;
	return S_ISREG(a->st_mode) && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool bc_stream_reads(const struct bc_stream *input, int other)
{
	struct stat a, b;

	return !fstat(input->fd, &a) && !fstat(other, &b) && is_same(&a, &b);
}

bool bc_stream_would_write_to(const char *path, int other)
{
	struct stat a, b;

	return examine_output(path, &a) && !fstat(other, &b) && is_same(&a, &b);
}

bool bc_stream_would_write(const char *path, const char *other)
{
	struct stat a, b;

	return examine_output(path, &a) && !stat(other, &b) && is_same(&a, &b);
}

static int open_descriptor(struct bc_stream *stream, const char *path, int standard)
{
	bool reading = standard == STDIN_FILENO;
	struct stat st;

	if (bc_stream_is_standard(path, standard)) {
		stream->name = reading ? "standard input" : "standard output";
		stream->fd = fcntl(standard, F_DUPFD_CLOEXEC, 0);
	} else {
		stream->fd = open(path, (reading ? O_RDONLY : O_WRONLY) | O_CLOEXEC | O_NOCTTY);
	}
	if (stream->fd < 0 || fstat(stream->fd, &st))
		return bc_fail_errno("%s: cannot open", stream->name);
	if (S_ISDIR(st.st_mode))
		return bc_fail(-EINVAL, "%s is a directory; give a disk image", stream->name);
	if (isatty(stream->fd))
		return bc_fail(-EINVAL, "%s is a terminal; use a file or a pipe", stream->name);
	stream->stored = is_stored(&st);
	/* A larger pipe needs fewer context switches. It does no harm if a limit forbids that. */
	if (S_ISFIFO(st.st_mode))
		fcntl(stream->fd, F_SETPIPE_SZ, (int)BC_MIB);
	return 0;
}

int bc_stream_open_input(struct bc_stream *stream, const char *path)
{
	off_t start, end;
	int err;

	*stream = (struct bc_stream){ .name = path, .fd = -1 };
	err = open_descriptor(stream, path, STDIN_FILENO);
	if (err || !stream->stored)
		return err;
	/* Standard input need not stand at the start of its file. */
	start = lseek(stream->fd, 0, SEEK_CUR);
	end = lseek(stream->fd, 0, SEEK_END);
	if (start < 0 || end < 0 || lseek(stream->fd, start, SEEK_SET) < 0)
		return bc_fail_errno("%s: cannot find its size", stream->name);
	stream->size = MAX(end - start, 0);
	posix_fadvise(stream->fd, 0, 0, POSIX_FADV_SEQUENTIAL);
	return 0;
}

int bc_stream_check_output(const char *path, bool overwrite)
{
	struct stat st;

	if (bc_stream_is_standard(path, STDOUT_FILENO))
		return isatty(STDOUT_FILENO) ?
			       bc_fail(-EINVAL,
				       "standard output is a terminal; use a file or a pipe") :
			       0;
	if (stat(path, &st))
		return 0;
	if (S_ISDIR(st.st_mode))
		return bc_fail(-EINVAL, "%s is a directory; name a file in it", path);
	if (is_stored(&st) && !overwrite)
		return bc_fail(
			-EEXIST,
			"%s already exists; choose another name, or overwrite it with {BCS_FORCE}",
			path);
	return 0;
}

static int empty_file(struct bc_device *file)
{
	/* FAT has no modes, and another user's file keeps its own. */
	if (fchmod(file->fd, 0600))
		bc_warn("%s: cannot set mode 0600, so others may be able to read it", file->path);
	return bc_device_truncate(file, 0);
}

static int prepare_block_device(struct bc_device *device, uint64_t size)
{
	if (device->size < size)
		return bc_fail(-ENOSPC,
			       "%s holds %" PRIu64 " bytes and the cleartext has %" PRIu64
			       "; nothing was written; use a larger device",
			       device->path, device->size, size);
	/* The cleartext need not end on one of this device's blocks. */
	if (fcntl(device->fd, F_SETFL, fcntl(device->fd, F_GETFL) & ~O_DIRECT))
		return bc_fail_errno("%s: cannot turn direct I/O off", device->path);
	return 0;
}

int bc_stream_open_output(struct bc_stream *stream, const char *path, bool overwrite, uint64_t size)
{
	struct stat st;
	bool exists = examine_output(path, &st);
	int err;

	*stream = (struct bc_stream){ .name = path, .fd = -1 };
	if (bc_stream_is_standard(path, STDOUT_FILENO) || (exists && !is_stored(&st)))
		return open_descriptor(stream, path, STDOUT_FILENO);

	overwrite = overwrite && exists;
	err = bc_device_open(&stream->device, path, overwrite ? BC_DEVICE_WRITE : BC_DEVICE_CREATE);
	if (err)
		return err;
	stream->fd = stream->device->fd;
	stream->stored = true;
	if (!overwrite)
		return 0;
	err = bc_device_claim(stream->device);
	if (!err)
		err = stream->device->is_block ? prepare_block_device(stream->device, size) :
						 empty_file(stream->device);
	if (!err && lseek(stream->fd, 0, SEEK_SET) < 0)
		return bc_fail_errno("%s: cannot go to its start", path);
	return err;
}

static int move(struct bc_stream *stream, bool writing, uint8_t *buffer, size_t *size)
{
	struct pollfd ready = { .fd = stream->fd, .events = writing ? POLLOUT : POLLIN };
	size_t wanted = *size;

	for (*size = 0; *size < wanted;) {
		ssize_t moved = writing ? write(stream->fd, buffer + *size, wanted - *size) :
					  read(stream->fd, buffer + *size, wanted - *size);

		if (moved > 0)
			*size += moved;
		else if (!moved)
			return writing ? bc_fail(-ENOSPC, "%s takes no more", stream->name) : 0;
		else if (errno == EAGAIN) /* whoever shares the pipe made it non-blocking */
			poll(&ready, 1, -1);
		else if (errno != EINTR)
			return bc_fail_errno("%s: cannot %s", stream->name,
					     writing ? "write" : "read");
	}
	return 0;
}

int bc_stream_read(struct bc_stream *stream, uint8_t *buffer, size_t *size)
{
	return move(stream, false, buffer, size);
}

int bc_stream_write(struct bc_stream *stream, const uint8_t *buffer, size_t *size)
{
	return move(stream, true, (uint8_t *)buffer, size);
}

int bc_stream_flush(struct bc_stream *stream)
{
	if (stream->stored && fsync(stream->fd))
		return bc_fail_errno("%s: cannot flush", stream->name);
	return 0;
}

void bc_stream_close(struct bc_stream *stream)
{
	if (stream->device)
		bc_device_close(stream->device);
	else if (stream->fd >= 0)
		close(stream->fd);
	*stream = (struct bc_stream){ .fd = -1 };
}
