// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/fuse/daemon.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

/*
 * Under a loop device we are part of the kernel's way to free memory, so we must not wait for it
 * to free any, be paged out, or be killed for it. Each of these needs a privilege that a container
 * may lack, and there the volume works without.
 */
static void join_the_block_layer(void)
{
	const struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };
	int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	if (fd >= 0) {
		dprintf(fd, "-1000");
		close(fd);
	}
	prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0);
	if (!setrlimit(RLIMIT_MEMLOCK, &unlimited))
		mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT);
}

int bc_fuse_daemon_settle(const char *folder)
{
	sigset_t signals;

	prctl(PR_SET_NAME, "bcryptsetup");
	/*
	 * Cleaners of /tmp skip a folder that is locked. The descriptor stays open until we exit.
	 */
	flock(open(folder, O_RDONLY | O_CLOEXEC), LOCK_SH | LOCK_NB);
	if (geteuid() == 0)
		join_the_block_layer();

	signal(SIGPIPE, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	return chdir("/") ? -1 : signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}
