/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Processes: running other programs, never through a shell, and our own signals. */
#ifndef BC_BASE_PROCESS_H
#define BC_BASE_PROCESS_H

#include <signal.h>

#include "base/util.h"

/* Look in PATH, then in the sbin folders, which ordinary users' PATH lacks. Records no message. */
bool bc_process_find(const char *program, char *path, size_t size);

/*
 * Run @argv to its end, with no input and its output kept from ours. If it fails, the message
 * ends with the last that it printed. -ENOENT if it is not installed.
 */
int bc_process_run(const char *const argv[]);

/* Start @argv in a session of its own, with none of our files, and leave it running. */
int bc_process_detach(const char *path, const char *const argv[]);

/* Put off Ctrl-C and its like, across steps that must not be left half done. Pairs may nest. */
sigset_t bc_signals_hold(void);
void bc_signals_release(const sigset_t *before);

#endif
