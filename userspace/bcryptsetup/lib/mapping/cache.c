// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mapping/cache.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/device/stack.h"
#include "lib/device/sysfs.h"

#define STUCK_SECONDS 2
#define POLL_US 10000

/* In percent of the machine's allowance. Odd, so that it can be told from an administrator's. */
#define UNWRITTEN_LIMIT 9
#define UNWRITTEN_DEFAULT 100

/* The file is not cached, except for those who map it privately or ask for read-ahead. */
static int drop_file(const char *path)
{
	int err, fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return errno;
	err = posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	close(fd);
	return err;
}

/* It may be left behind, so it keeps nothing of ours open. */
static _Noreturn void drop_as_child(void)
{
	int fd;

	closefrom(STDIN_FILENO);
	fd = chdir("/") ? -1 : open("/proc/sys/vm/drop_caches", O_WRONLY | O_CLOEXEC);
	_exit(fd >= 0 && write(fd, "3", 1) == 1 ? 0 : errno);
}

/* A large cache takes long, so only a child that has stopped using the CPU counts as stuck. */
static int await_while_working(pid_t child)
{
	struct timespec used = { 0 }, before = { 0 };
	double worked = bc_clock();
	clockid_t clock;
	int status;
	pid_t ended;

	while (!(ended = waitpid(child, &status, WNOHANG))) {
		if (!clock_getcpuclockid(child, &clock) && !clock_gettime(clock, &used) &&
		    (used.tv_sec != before.tv_sec || used.tv_nsec != before.tv_nsec))
			worked = bc_clock();
		else if (bc_clock() > worked + STUCK_SECONDS)
			return ETIMEDOUT;
		before = used;
		usleep(POLL_US);
	}
	return ended < 0 ? errno : WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
}

/*
 * Linux can drop the pages of one file, but those of a file system only with all the others. For
 * that it waits on each, and so for ever on one whose unmount waits for a locked volume.
 */
static int drop_everything(void)
{
	pid_t child = fork();

	if (!child)
		drop_as_child();
	return child < 0 ? errno : await_while_working(child);
}

void bc_cache_drop(const struct bc_mapping *mapping)
{
	int err = mapping->devno ? drop_everything() : drop_file(mapping->path);

	if (err)
		bc_warn("cleartext of %s may remain in the page cache: %s", mapping->name,
			err == ETIMEDOUT ? "some file system is stuck, perhaps on a locked volume, "
					   "and the cache is dropped once that goes on" :
					   strerror(err));
}

static bool set_limit(dev_t devno, void *limiting)
{
	bool on = *(bool *)limiting;
	uint64_t ratio;

	if (bc_sysfs_number(devno, "bdi/max_ratio", &ratio) &&
	    ratio == (on ? UNWRITTEN_DEFAULT : UNWRITTEN_LIMIT)) {
		bc_sysfs_set(devno, "bdi/max_ratio", on ? UNWRITTEN_LIMIT : UNWRITTEN_DEFAULT);
		/* Before Linux 6.2 there is no such file, and only our target can set this. */
		bc_sysfs_set(devno, "bdi/strict_limit", on);
	}
	return false;
}

void bc_cache_limit_unwritten(const struct bc_mapping *mapping)
{
	if (mapping->devno)
		bc_stack_each_above(mapping->devno, set_limit, &(bool){ true });
}

void bc_cache_lift_limit(const struct bc_mapping *mapping)
{
	if (mapping->devno)
		bc_stack_each_above(mapping->devno, set_limit, &(bool){ false });
}

void bc_cache_lift_limit_of(dev_t devno)
{
	set_limit(devno, &(bool){ false });
}
