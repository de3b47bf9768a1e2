// SPDX-License-Identifier: GPL-2.0-or-later
/* A module that misbehaves as it loads, to show that the tests would notice. */
#include <linux/module.h>
#include <linux/slab.h>

static bool warn;
module_param(warn, bool, 0);
static bool oops;
module_param(oops, bool, 0);
static int leaks;
module_param(leaks, int, 0);

static int __init faulty_init(void)
{
	WARN_ON(warn);
	BUG_ON(oops);
	while (leaks-- > 0) {
		if (!kzalloc(100, GFP_KERNEL))
			return -ENOMEM;
	}
	return 0;
}
module_init(faulty_init);

MODULE_DESCRIPTION("Faults on request");
MODULE_LICENSE("GPL");
