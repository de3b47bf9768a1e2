/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Handing over a key that is shown only once, on standard output. */
#ifndef BC_CLI_DELIVER_H
#define BC_CLI_DELIVER_H

#include <bcryptsetup.h>

/*
 * Refuses an output that is closed, keeps nothing, or is @device or its key. Call it before asking.
 */
int cli_deliver_check(const char *device);
/*
 * The library's `deliver` callback, for the key of @enrol. True only if it has arrived, as far as
 * can be told.
 */
bool cli_deliver(const char *text, size_t size, int slot, void *enrol);

#endif
