// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mapping/page_cache.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/process.h"
#include "lib/device/stack.h"
#include "lib/device/sysfs.h"

#define STUCK_SECONDS 2
#define POLL_MS 10

/*
 * In percent of the machine's limit on dirty pages. The number is unusual, so that we can tell it
 * from one that an administrator has set.
 */
#define UNWRITTEN_LIMIT 9
#define UNWRITTEN_DEFAULT 100
#define HOLDING_MAX 256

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

/* A job that may never end. It runs in a process of its own, which sends its errno by a pipe. */
struct apart {
	int (*job)(void *context);
	void *context;
	int pipe[2];
};

/* Gives the process's ID. It may be left behind, so it keeps nothing of ours open. */
static int start_apart(void *context)
{
	const struct apart *apart = context;
	pid_t pid = fork();
	int err;

	if (pid)
		return pid < 0 ? -errno : pid;
	dup2(apart->pipe[1], 0);
	closefrom(1);
	err = chdir("/") ? errno : apart->job(apart->context);
	_exit(write(0, &err, sizeof(err)) < 0);
}

/* A large cache takes long, so only a process that has stopped using the CPU counts as stuck. */
static int await_while_working(pid_t pid, int pipe)
{
	struct timespec used = { 0 }, before = { 0 };
	double worked = bc_clock();
	clockid_t clock;
	int err;

	while (poll(&(struct pollfd){ .fd = pipe, .events = POLLIN }, 1, POLL_MS) <= 0) {
		if (!clock_getcpuclockid(pid, &clock) && !clock_gettime(clock, &used) &&
		    (used.tv_sec != before.tv_sec || used.tv_nsec != before.tv_nsec))
			worked = bc_clock();
		else if (bc_clock() > worked + STUCK_SECONDS)
			return ETIMEDOUT;
		before = used;
	}
	return read(pipe, &err, sizeof(err)) == sizeof(err) ? err : EINTR;
}

/* Gives @job's errno. bc_process_fork() says what @job may do. */
static int run_apart(int (*job)(void *context), void *context)
{
	struct apart apart = { .job = job, .context = context };
	int pid, err;

	if (pipe2(apart.pipe, O_CLOEXEC))
		return errno;
	pid = bc_process_fork(start_apart, &apart);
	close(apart.pipe[1]);
	err = pid < 0 ? -pid : await_while_working(pid, apart.pipe[0]);
	close(apart.pipe[0]);
	return err;
}

/*
 * Linux can drop the pages of one file, but those of a file system only with all the others. For
 * that it waits on each, and so for ever on one whose unmount waits for a locked volume.
 */
static int drop_everything(void *context)
{
	int fd = open("/proc/sys/vm/drop_caches", O_WRONLY | O_CLOEXEC);

	(void)context;
	return fd >= 0 && write(fd, "3", 1) == 1 ? 0 : errno;
}

void bc_cache_drop(const struct bc_mapping *mapping)
{
	int err = mapping->devno ? run_apart(drop_everything, NULL) : drop_file(mapping->path);

	if (err)
		bc_warn("cleartext of %s may remain in the page cache: %s", mapping->name,
			err == ETIMEDOUT ? "some file system is stuck, perhaps on a locked volume, "
					   "and the cache is dropped once that goes on" :
					   strerror(err));
}

void bc_cache_limit_device(dev_t devno, bool on)
{
	uint64_t ratio;

	if (!bc_sysfs_number(devno, "bdi/max_ratio", &ratio) ||
	    ratio != (on ? UNWRITTEN_DEFAULT : UNWRITTEN_LIMIT))
		return;
	bc_sysfs_set(devno, "bdi/max_ratio", on ? UNWRITTEN_LIMIT : UNWRITTEN_DEFAULT);
	/* Before Linux 6.2 there is no such file, and only our target can set this. */
	bc_sysfs_set(devno, "bdi/strict_limit", on);
}

struct fitting {
	dev_t base;
	bool locked;
	dev_t holding[HOLDING_MAX]; /* the volumes that can keep a writer waiting */
	size_t count;
};

static int note_holding(const struct bc_mapping *mapping, void *context)
{
	struct fitting *fitting = context;
	bool locked = mapping->state == BC_MAPPING_LOCKED;

	fitting->locked |= locked && mapping->devno == fitting->base;
	if ((locked || bc_timeouts_hold(&mapping->timeouts)) && fitting->count < HOLDING_MAX)
		fitting->holding[fitting->count++] = mapping->devno;
	return 0;
}

static bool fit_limit(dev_t devno, void *context)
{
	const struct fitting *fitting = context;
	bool on = fitting->locked;

	for (size_t i = 0; i < fitting->count; i++)
		on |= fitting->holding[i] == devno;
	bc_cache_limit_device(devno, on);
	return false;
}

static int fit_limits_above(void *fitting)
{
	return bc_stack_each_above(((struct fitting *)fitting)->base, fit_limit, fitting);
}

/*
 * In a separate process, since the search asks every loop device, and one may stand on something
 * that is stuck.
 */
void bc_cache_fit_limits(const struct bc_mapping *mapping)
{
	struct fitting fitting = { .base = mapping->devno };

	if (mapping->devno && !mapping->read_only && !bc_mapping_each(note_holding, &fitting))
		run_apart(fit_limits_above, &fitting);
}
