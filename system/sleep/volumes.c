// SPDX-License-Identifier: GPL-2.0-or-later
/* The volumes that lock on sleep, and how they are stacked. */
#include <stdlib.h>

#include "lib/device/stack.h"
#include "sleep.h"

static bool count_device(dev_t devno, void *count)
{
	(void)devno;
	++*(unsigned int *)count;
	return false;
}

static int add_if_marked(const struct bc_mapping *mapping, void *context)
{
	struct volumes *volumes = context;
	struct volume *list, *volume;

	if (!bc_sleep_mark_read(mapping, NULL))
		return 0;
	list = reallocarray(volumes->list, volumes->count + 1, sizeof(*list));
	if (!list)
		return bc_fail_memory();
	volumes->list = list;
	volume = &list[volumes->count++];
	*volume = (struct volume){ .mapping = *mapping };
	bc_stack_each_above(mapping->devno, count_device, &volume->covered_by);
	return 0;
}

static int highest_first(const void *one, const void *other)
{
	return (int)((const struct volume *)one)->covered_by -
	       (int)((const struct volume *)other)->covered_by;
}

int volumes_find(struct volumes *volumes)
{
	int err;

	*volumes = (struct volumes){ 0 };
	err = bc_mapping_each(add_if_marked, volumes);
	if (volumes->count)
		qsort(volumes->list, volumes->count, sizeof(*volumes->list), highest_first);
	return err;
}

static dev_t top;

static bool is_locked_below_top(dev_t devno)
{
	return devno != top && bc_mapping_is_asleep(devno);
}

bool volume_stands_on_locked(const struct bc_mapping *mapping)
{
	top = mapping->devno;
	return bc_stack_below(top, is_locked_below_top);
}
