// SPDX-License-Identifier: GPL-2.0-or-later
/* An LD_PRELOAD library that writes the heap, as the program leaves it, to HEAPTRAP_FILE. */
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((destructor)) static void dump_heap(void)
{
	const char *path = getenv("HEAPTRAP_FILE");
	int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
	size_t size = mallinfo2().arena;

	if (fd < 0 || write(fd, (char *)sbrk(0) - size, size) != (ssize_t)size)
		abort();
}
