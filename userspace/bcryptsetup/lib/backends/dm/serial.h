/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * libdevmapper keeps global state with no locks, and libcryptsetup uses it and has more of its own.
 * So we call both only in a "serial section", which one thread at a time can enter. Inside it,
 * libdevmapper has our settings in place of the host's. Sections may nest. Never log or call the
 * host in one.
 */
#ifndef BC_BACKENDS_DM_SERIAL_H
#define BC_BACKENDS_DM_SERIAL_H

void bc_serial_begin(void);
void bc_serial_end(void);

/* Evaluate @call, which gives an int, in a serial section. */
#define BC_SERIAL(call) (bc_serial_begin(), bc_serial_end_with(call))
static inline int bc_serial_end_with(int result)
{
	bc_serial_end();
	return result;
}

/* Inside a section: udev is stuck, so neither library should wait for it for a while. */
void bc_serial_give_up_on_udev(void);

#endif
