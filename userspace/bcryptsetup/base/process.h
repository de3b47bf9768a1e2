/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Running other programs. Each starts with no signal blocked or ignored, and with a PATH of the
 * folders that bc_process_find() searches.
 */
#ifndef BC_BASE_PROCESS_H
#define BC_BASE_PROCESS_H

#include <limits.h>
#include <signal.h>

#include "base/util.h"

/* Look in the host's program_path, then in the system's folders. Records no message. */
bool bc_process_find(const char *program, char *path, size_t size);

/* Where one of our own programs lies: beside this very library, so that its tree can be moved. */
const char *bc_process_locate_own(const char *name, char path[PATH_MAX]);

/*
 * Start @argv with @input and @output as its standard input and output; -1 gives it our own. It
 * inherits all our other descriptors that are not close-on-exec. -ENOENT if it is not installed.
 */
int bc_process_start(pid_t *pid, const char *const argv[], int input, int output);
/* The same, but it has no descriptor of ours except @input, and @output as its errors too. */
int bc_process_start_apart(pid_t *pid, const char *const argv[], int input, int output);
/* Get its wait status. This fails if the host ignores SIGCHLD, or has reaped @pid itself. */
int bc_process_wait(pid_t pid, const char *program, int *status);

/*
 * Run @argv to its end, with no input and its output kept from ours. If it fails, the result is
 * -EIO and the message ends with the last lines that it printed. -ENOENT if it is not installed.
 */
int bc_process_run(const char *const argv[]);
/* The same, and then pass each of its lines to @visit. It inherits @lock, unless that is -1. */
int bc_process_read(const char *const argv[], int lock, void (*visit)(char *line, void *context),
		    void *context);

/*
 * Start the host's helper program, and leave it running: in a session of its own, with none of our
 * files, and not as our child. argv[0] is only the name that `ps` shows.
 */
int bc_process_start_helper(const char *const argv[]);
/* The same, but it gets up to BC_PROCESS_FDS_MAX of our descriptors, as numbers 3 and up. */
#define BC_PROCESS_FDS_MAX 4
int bc_process_start_helper_with(const char *const argv[], const int *fds, int count);

/*
 * Run @job in a forked copy of this process, and give its result, or a negative errno with no
 * message. A process that @job starts is not our child, so the host never has to reap it.
 *
 * The host may have threads, so @job must take no lock but malloc's and stdio's, which fork()
 * resets. Neither the host's signal handlers nor its callbacks run in the copy.
 */
int bc_process_fork(int (*job)(void *context), void *context);

/* Put off Ctrl-C and its like, across steps that must not be left half done. Pairs may nest. */
sigset_t bc_signals_hold(void);
/* Every signal. A thread started meanwhile never takes one. */
sigset_t bc_signals_hold_all(void);
void bc_signals_release(const sigset_t *before);

#endif
