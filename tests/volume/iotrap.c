// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An LD_PRELOAD library that watches the I/O on the file IOTRAP_FILE.
 *
 *	IOTRAP_LOG=path			record each write, flush and truncation there
 *	IOTRAP_HEADER=path		record those of this file too, in small letters
 *	IOTRAP_BAD_READ="start end"	reads that touch these bytes fail with EIO
 *	IOTRAP_BAD_WRITE="start end"	likewise for writes
 *	IOTRAP_BAD_SEARCH=1		libblkid fails, on any file
 */
#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_named(const char *variable, int fd)
{
	const char *path = getenv(variable);
	struct stat wanted, found;

	return path && !stat(path, &wanted) && !fstat(fd, &found) &&
	       wanted.st_dev == found.st_dev && wanted.st_ino == found.st_ino;
}

static bool hits(const char *variable, int fd, uint64_t offset, size_t size)
{
	char *range = getenv(variable);
	uint64_t start, end;

	if (!range || !is_named("IOTRAP_FILE", fd))
		return false;
	start = strtoull(range, &range, 10);
	end = strtoull(range, NULL, 10);
	errno = EIO;
	return offset < end && offset + size > start;
}

static void record(int fd, char kind, uint64_t offset, const void *data, size_t size)
{
	bool header = is_named("IOTRAP_HEADER", fd);
	const uint64_t head[] = { (uint64_t)(header ? tolower(kind) : kind), offset, size };
	const char *path = getenv("IOTRAP_LOG");
	int log;

	if (!path || !(header || is_named("IOTRAP_FILE", fd)))
		return;
	log = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	if (write(log, head, sizeof(head)) != sizeof(head) ||
	    write(log, data, size) != (ssize_t)size)
		abort();
	close(log);
}

ssize_t pread64(int fd, void *buffer, size_t size, off64_t offset)
{
	if (hits("IOTRAP_BAD_READ", fd, offset, size))
		return -1;
	return syscall(SYS_pread64, fd, buffer, size, offset);
}

ssize_t pwrite64(int fd, const void *buffer, size_t size, off64_t offset)
{
	if (hits("IOTRAP_BAD_WRITE", fd, offset, size))
		return -1;
	record(fd, 'W', offset, buffer, size);
	return syscall(SYS_pwrite64, fd, buffer, size, offset);
}

int blkid_do_fullprobe(void *probe);
int blkid_do_fullprobe(void *probe)
{
	__typeof__(blkid_do_fullprobe) *real = dlsym(RTLD_NEXT, "blkid_do_fullprobe");

	return getenv("IOTRAP_BAD_SEARCH") ? -1 : real(probe);
}

int ftruncate64(int fd, off64_t size)
{
	record(fd, 'T', size, "", 0);
	return (int)syscall(SYS_ftruncate, fd, size);
}

int fsync(int fd)
{
	record(fd, 'F', 0, "", 0);
	return (int)syscall(SYS_fsync, fd);
}
