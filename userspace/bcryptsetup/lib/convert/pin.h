/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * While we hold I/O to a volume, we must not wait for any. Our own code may be paged in from it, our
 * memory may be swapped to it, and the kernel may want to write to it to find us a page.
 */
#ifndef BC_CONVERT_PIN_H
#define BC_CONVERT_PIN_H

#include "base/util.h"

struct bc_pin {
	struct bc_pinned {
		uintptr_t start, end;
	} * ranges;
	size_t count;
	bool marked; /* this thread as a part of the I/O path */
};

/* Locks the private memory that the process has now. @pin starts as zeros, and each call adds to it. */
int bc_pin_process(struct bc_pin *pin);
/* Unlocks only what was not locked before. */
void bc_unpin_process(struct bc_pin *pin);

#endif
