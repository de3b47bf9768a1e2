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

/* Locks the process's private memory. The second call unlocks only what was not locked before. */
int bc_pin_process(struct bc_pin *pin);
void bc_unpin_process(struct bc_pin *pin);

#endif
