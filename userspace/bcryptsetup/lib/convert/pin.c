// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/convert/pin.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/error.h"

/* NOLINTBEGIN(performance-no-int-to-ptr): the addresses come from /proc */

/* To invalidate a range fails just if it is locked, or not mapped. */
static bool is_unlocked(uintptr_t start, uintptr_t end)
{
	return !msync((void *)start, end - start, MS_ASYNC | MS_INVALIDATE);
}

/* Not mlockall(), after which nothing tells the host's own locks, or our secrets', from these. */
static int pin_range(struct bc_pin *pin, const char *line)
{
	char *rest;
	uintptr_t start = strtoumax(line, &rest, 16), end = strtoumax(rest + 1, &rest, 16);
	struct bc_pinned *ranges;

	/* It must be readable and private. */
	if (rest[1] != 'r' || rest[4] != 'p' || strstr(rest, " [v") || !is_unlocked(start, end))
		return 0;
	ranges = reallocarray(pin->ranges, pin->count + 1, sizeof(*ranges));
	if (!ranges)
		return bc_fail_memory();
	pin->ranges = ranges;
	ranges[pin->count++] = (struct bc_pinned){ start, end };
	/* ENOMEM is also for a range that has gone, or has pages past a file's end; those are safe. */
	if (mlock((void *)start, end - start) && (errno != ENOMEM || is_unlocked(start, end)))
		return bc_fail_errno(
			"cannot lock memory, which re-encrypting an open volume needs");
	return 0;
}

int bc_pin_process(struct bc_pin *pin)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char *line = NULL;
	size_t size = 0;
	int err = 0;

	if (!maps)
		return bc_fail_errno("cannot read /proc/self/maps");
	while (!err && getline(&line, &size, maps) > 0)
		err = pin_range(pin, line);
	free(line);
	fclose(maps);
	/* New threads inherit it. */
	if (!prctl(PR_GET_IO_FLUSHER, 0, 0, 0, 0))
		pin->marked = !prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0);
	return err;
}

void bc_unpin_process(struct bc_pin *pin)
{
	if (pin->marked)
		prctl(PR_SET_IO_FLUSHER, 0, 0, 0, 0);
	for (const struct bc_pinned *range = pin->ranges; pin->count; pin->count--, range++)
		munlock((void *)range->start, range->end - range->start);
	free(pin->ranges);
	*pin = (struct bc_pin){ 0 };
}

/* NOLINTEND(performance-no-int-to-ptr) */
