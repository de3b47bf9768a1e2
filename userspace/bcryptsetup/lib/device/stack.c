// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/device/stack.h"

#include "lib/device/loop.h"
#include "lib/device/sysfs.h"

/* A mount may name any device as its source, so the links that we follow could form a ring. */
#define DEPTH_MAX 32

struct walk {
	bool (*visit)(dev_t devno, void *context);
	void *context;
	dev_t from;
	int depth;
};

static bool climb(dev_t devno, void *context);

static bool climb_if_loop_on_it(dev_t devno, void *context)
{
	const struct walk *walk = context;
	struct bc_loop_info loop;

	return bc_loop_info(devno, &loop) && bc_loop_device_under(&loop) == walk->from &&
	       climb(devno, context);
}

static bool climb(dev_t devno, void *context)
{
	const struct walk *before = context;
	struct walk walk = { before->visit, before->context, devno, before->depth + 1 };

	return walk.depth < DEPTH_MAX &&
	       (bc_sysfs_find(devno, "holders", climb, &walk) ||
		bc_sysfs_find(devno, ".", climb, &walk) ||
		bc_sysfs_find_any(climb_if_loop_on_it, &walk) || walk.visit(devno, walk.context));
}

bool bc_stack_each_above(dev_t devno, bool (*visit)(dev_t devno, void *context), void *context)
{
	return climb(devno, &(struct walk){ .visit = visit, .context = context });
}

struct question {
	bool (*test)(dev_t devno);
};

static bool ask(dev_t devno, void *question)
{
	return ((const struct question *)question)->test(devno);
}

bool bc_stack_above(dev_t devno, bool (*test)(dev_t devno))
{
	return bc_stack_each_above(devno, ask, &(struct question){ test });
}

static bool descend(dev_t devno, void *context)
{
	const struct walk *before = context;
	struct walk walk = { before->visit, before->context, devno, before->depth + 1 };
	struct bc_loop_info loop;
	uint64_t partition;
	dev_t disk;

	return walk.depth < DEPTH_MAX &&
	       (walk.visit(devno, walk.context) || bc_sysfs_find(devno, "slaves", descend, &walk) ||
		(bc_sysfs_number(devno, "partition", &partition) &&
		 bc_sysfs_devno(devno, "../dev", &disk) && descend(disk, &walk)) ||
		(bc_loop_info(devno, &loop) && descend(bc_loop_device_under(&loop), &walk)));
}

bool bc_stack_below(dev_t devno, bool (*test)(dev_t devno))
{
	return descend(devno,
		       &(struct walk){ .visit = ask, .context = &(struct question){ test } });
}
