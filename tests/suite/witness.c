// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Preloaded into cryptsetup's tests. Whenever a table goes live, it adds a line to the file
 * $WITNESS for each `crypt` target in it: "crypt", and the status, which tells who serves it.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void note(const char *status)
{
	const char *path = getenv("WITNESS");
	int file = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;

	if (file < 0 || dprintf(file, "crypt %s\n", status) < 0)
		abort();
	close(file);
}

static void note_targets(int control, __u64 device)
{
	struct {
		struct dm_ioctl head;
		char targets[16384];
	} query = { .head = { .version = { DM_VERSION_MAJOR },
			      .data_size = sizeof(query),
			      .data_start = sizeof(query.head),
			      .flags = DM_NOFLUSH_FLAG,
			      .dev = device } };
	const char *first;
	size_t offset = 0;

	if (syscall(SYS_ioctl, control, DM_TABLE_STATUS, &query) ||
	    query.head.flags & DM_BUFFER_FULL_FLAG) {
		note("unknown");
		return;
	}
	first = (const char *)&query + query.head.data_start;
	for (unsigned int i = 0; i < query.head.target_count; i++) {
		const struct dm_target_spec *target = (const void *)(first + offset);

		if (!strcmp(target->target_type, "crypt"))
			note((const char *)(target + 1));
		offset = target->next;
	}
}

int ioctl(int fd, unsigned long request, ...)
{
	struct dm_ioctl *argument;
	va_list arguments;
	int result;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	result = (int)syscall(SYS_ioctl, fd, request, argument);
	if (!result && (__u32)request == DM_DEV_SUSPEND && !(argument->flags & DM_SUSPEND_FLAG)) {
		int saved = errno;

		note_targets(fd, argument->dev);
		errno = saved;
	}
	return result;
}
