// SPDX-License-Identifier: GPL-2.0-or-later
/* Asynchronous direct writes of kinds that dd cannot make. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "stress.h"

static uint8_t buffer[128 << 10] __attribute__((aligned(4096)));
static aio_context_t context;
static int fd;

static void open_device(const char *path, uint64_t depth)
{
	fd = open(path, O_WRONLY | O_DIRECT);
	if (fd < 0 || syscall(SYS_io_setup, depth, &context))
		err(1, "%s", path);
}

static void start_write(size_t size, uint64_t offset, int flags)
{
	struct iocb request = {
		.aio_fildes = fd,
		.aio_lio_opcode = IOCB_CMD_PWRITE,
		.aio_buf = (uintptr_t)buffer,
		.aio_nbytes = size,
		.aio_offset = offset,
		.aio_rw_flags = flags,
	};
	struct iocb *list = &request;

	if (syscall(SYS_io_submit, context, 1, &list) != 1)
		err(1, "io_submit");
}

static void await_write(size_t size)
{
	struct io_event event;

	if (syscall(SYS_io_getevents, context, 1, 1, &event, NULL) != 1 ||
	    event.res != (int64_t)size)
		errx(1, "a write failed");
}

/* Over the first 4 MiB, as fast as the kernel takes them, with no work in between. */
int flood_main(char **args)
{
	uint64_t requests = number(args[1]), depth = number(args[2]);

	open_device(args[0], depth);
	for (uint64_t i = 0; i < requests + depth; i++) {
		if (i >= depth)
			await_write(sizeof(buffer));
		if (i < requests)
			start_write(sizeof(buffer), i % 32 * sizeof(buffer), 0);
	}
	return 0;
}

/* A synchronous O_DSYNC write would be followed by a flush, which hides a lost FUA flag. */
int fua_main(char **args)
{
	ssize_t size = read(STDIN_FILENO, buffer, sizeof(buffer));

	if (size <= 0)
		errx(1, "no data");
	open_device(args[0], 1);
	start_write(size, number(args[1]), RWF_DSYNC);
	await_write(size);
	return 0;
}
