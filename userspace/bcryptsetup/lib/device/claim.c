// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/device/claim.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "lib/device/holder.h"
#include "lib/device/loop.h"
#include "lib/device/sysfs.h"

#define RELEASE_POLLS 200
#define RELEASE_POLL_US 5000

/* Bytes of a file or, with inode 0, of a whole disk. */
struct extent {
	dev_t devno;
	ino_t inode;
	uint64_t offset, size;
};

/* A search for the loop devices that reach into an extent. */
struct loop_search {
	struct extent wanted;
	dev_t self; /* the loop device that we come through, if any */
	dev_t found;
};

static int fail_held(const struct bc_device *device, dev_t holder)
{
	char use[BC_MESSAGE_MAX], path[PATH_MAX];

	bc_holder_describe(holder, use, sizeof(use));
	if ((device->is_block && holder == device->devno) ||
	    !bc_sysfs_path(holder, path, sizeof(path)))
		return bc_fail(-EBUSY, "%s is %s; unmount or close it first", device->path, use);
	return bc_fail(-EBUSY,
		       "%s is also reached through %s, which is %s; close or detach that first",
		       device->path, path, use);
}

static int fail_claimed(const struct bc_device *device)
{
	return bc_fail(-EBUSY,
		       "%s is open or in use by another bcryptsetup; {bcs_list()} "
		       "shows what is open, but not what another user has opened",
		       device->path);
}

static bool claimed_elsewhere(int fd)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = BC_LOCK_DATA, .l_len = 1 };

	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static int take_data_lock(struct bc_device *device)
{
	struct flock lock = {
		.l_type = device->writable ? F_WRLCK : F_RDLCK,
		.l_start = BC_LOCK_DATA,
		.l_len = 1,
	};

	if (fcntl(device->fd, F_OFD_SETLK, &lock))
		return errno == EAGAIN || errno == EACCES ?
			       fail_claimed(device) :
			       bc_fail_errno("%s: cannot lock", device->path);
	/* A read-only descriptor can take only a shared lock, so look for a second sharer. */
	return claimed_elsewhere(device->fd) ? fail_claimed(device) : 0;
}

static bool is_held(dev_t devno)
{
	int fd = bc_sysfs_open(devno, O_RDONLY | O_EXCL);

	if (fd >= 0)
		close(fd);
	return fd < 0 && errno == EBUSY;
}

static struct extent extent_of(dev_t devno, ino_t inode, uint64_t offset, uint64_t size)
{
	uint64_t start;

	if (!inode && bc_sysfs_number(devno, "start", &start) &&
	    bc_sysfs_devno(devno, "../dev", &devno))
		offset += start * BC_SECTOR;
	return (struct extent){ devno, inode, offset, size };
}

static struct extent extent_under(const struct bc_loop_info *loop)
{
	return extent_of(loop->file_devno, loop->file_inode, loop->offset, loop->size);
}

static bool overlap(struct extent a, struct extent b)
{
	return a.devno == b.devno && a.inode == b.inode && a.offset < b.offset + b.size &&
	       b.offset < a.offset + a.size;
}

static bool loop_overlaps(dev_t devno, void *context)
{
	struct loop_search *search = context;
	struct bc_loop_info loop;

	search->found = devno;
	return devno != search->self && bc_loop_info(devno, &loop) &&
	       overlap(extent_under(&loop), search->wanted) && (!search->self || is_held(devno));
}

/* The kernel grants a write lease only on a file that nothing else has open. */
static bool is_open_only_here(const struct bc_device *file)
{
	/* Whoever opens it meanwhile sends us this signal, which by default does nothing. */
	return !file->is_block && !fcntl(file->fd, F_SETSIG, SIGURG) &&
	       !fcntl(file->fd, F_SETLEASE, F_WRLCK) && !fcntl(file->fd, F_SETLEASE, F_UNLCK);
}

/* Even an idle loop device counts: its page cache would go stale, and its owner may come back. */
static int check_loops_over(struct bc_device *device)
{
	struct loop_search search = { .wanted = extent_of(device->devno, device->inode, 0,
							  device->size) };

	if (!bc_sysfs_is_mounted() && !is_open_only_here(device))
		return bc_fail(
			-EBUSY,
			"cannot tell whether %s is in use, because /sys cannot be read; mount "
			"sysfs there",
			device->path);
	return bc_sysfs_find_any(loop_overlaps, &search) ? fail_held(device, search.found) : 0;
}

/* The file under a loop device may be in use through another one, or directly. */
static int check_file_under_loop(struct bc_device *device)
{
	struct loop_search search;
	struct bc_loop_info loop;
	struct stat st;
	bool claimed;
	int fd;

	if (!bc_loop_info(device->devno, &loop) || !loop.file_devno)
		return 0;
	search = (struct loop_search){ .wanted = extent_under(&loop), .self = device->devno };
	if (bc_sysfs_find_any(loop_overlaps, &search))
		return fail_held(device, search.found);
	fd = open(loop.file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return 0;
	/* The path may lead to another file by now. */
	claimed = !fstat(fd, &st) && (!loop.file_inode || st.st_ino == loop.file_inode) &&
		  claimed_elsewhere(fd);
	close(fd);
	return claimed ? fail_claimed(device) : 0;
}

static int claim_block_device(struct bc_device *device)
{
	if (device->claim_fd < 0)
		device->claim_fd = bc_device_reopen(device, O_RDONLY | O_EXCL);
	if (device->claim_fd < 0)
		return errno == EBUSY ? fail_held(device, device->devno) :
					bc_fail_errno("%s: cannot open", device->path);
	return check_file_under_loop(device);
}

int bc_device_claim(struct bc_device *device)
{
	/*
	 * The lock first, so that nobody starts while we look; but an error that names the holder
	 * is more useful.
	 */
	int lock_err = take_data_lock(device);
	/* A loop device does not claim what it stands on, so O_EXCL would not find it. */
	int err = check_loops_over(device);

	if (!err && device->is_block)
		err = claim_block_device(device);
	if (!err && !lock_err)
		bc_debug("%s: claimed; nothing else uses it", device->path);
	return err ? err : lock_err;
}

/* The kernel grants a read lease only on a file that nothing has open for writing. */
bool bc_file_has_writer(const char *path)
{
	struct stat st;
	int fd = !stat(path, &st) && S_ISREG(st.st_mode) ?
			 open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) :
			 -1;
	bool refused;

	if (fd < 0)
		return false;
	refused = !fcntl(fd, F_SETSIG, SIGURG) && fcntl(fd, F_SETLEASE, F_RDLCK) && errno == EAGAIN;
	close(fd);
	return refused;
}

static int lock_conversion(struct bc_device *device, short type)
{
	struct flock lock = { .l_type = type, .l_start = BC_LOCK_CONVERSION, .l_len = 1 };

	return fcntl(device->fd, F_OFD_SETLK, &lock);
}

int bc_device_claim_conversion(struct bc_device *device)
{
	if (!lock_conversion(device, device->writable ? F_WRLCK : F_RDLCK))
		return 0;
	if (errno != EAGAIN && errno != EACCES)
		return bc_fail_errno("%s: cannot lock", device->path);
	return bc_fail(-EBUSY,
		       "%s is being converted by another process; wait for that, or stop it",
		       device->path);
}

void bc_device_yield_conversion(struct bc_device *device)
{
	lock_conversion(device, F_UNLCK);
}

void bc_device_await_release(const struct bc_device *device)
{
	for (int i = 0; i < RELEASE_POLLS && claimed_elsewhere(device->fd); i++)
		usleep(RELEASE_POLL_US);
}

void bc_device_yield_to_kernel(struct bc_device *device)
{
	if (device->claim_fd >= 0)
		close(device->claim_fd);
	device->claim_fd = -1;
}
