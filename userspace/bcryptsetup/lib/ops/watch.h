/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The process that acts when a volume's key expires, and clears up when the volume goes. */
#ifndef BC_OPS_WATCH_H
#define BC_OPS_WATCH_H

#include "lib/ops/call.h"

/* Fails unless @hook is NULL or can be run. */
int bc_watch_check_hook(const char *hook);
int bc_watch_start(const struct bc_mapping *mapping, const char *hook);

#endif
