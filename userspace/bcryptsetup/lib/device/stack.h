/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Devices on top of one another: partitions, LVM, RAID, and loop devices over them or their files. */
#ifndef BC_DEVICE_STACK_H
#define BC_DEVICE_STACK_H

#include <sys/types.h>

#include "base/util.h"

/* Pass every device above @devno to @test, the highest first, and then @devno, until it is true. */
bool bc_stack_above(dev_t devno, bool (*test)(dev_t devno));
/* The same, for a @visit that takes a context. */
bool bc_stack_each_above(dev_t devno, bool (*visit)(dev_t devno, void *context), void *context);
/* The same for @devno and then those below it. */
bool bc_stack_below(dev_t devno, bool (*test)(dev_t devno));

#endif
