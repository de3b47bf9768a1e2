// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/device/device.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/sysfs.h"

#define BUFFER_ALIGNMENT 4096

int bc_device_measure(struct bc_device *device)
{
	off_t end = lseek(device->fd, 0, SEEK_END);

	if (end < 0)
		return bc_fail_errno("%s: cannot find its size", device->path);
	device->size = end;
	return 0;
}

static int fail_open(const char *path)
{
	struct stat st;

	switch (errno) {
	case ENOENT:
	case ENOTDIR:
	case ENXIO:
	case ENODEV:
	case ELOOP:
		return bc_fail(-ENODEV, "%s: no such device or file; check the path", path);
	case ENOMEDIUM:
		return bc_fail(-ENODEV, "%s: no medium; insert one", path);
	case EACCES:
	case EPERM:
		if (!stat(path, &st) && st.st_uid == geteuid() && !(st.st_mode & S_IWUSR) &&
		    !access(path, R_OK))
			return bc_fail(-EACCES,
				       "%s: permission denied, since it is read-only; see "
				       "`chmod u+w`",
				       path);
		return bc_fail(-EACCES, "%s: permission denied; run as its owner or as root", path);
	case EROFS:
		return bc_fail(-EROFS, "%s is write-protected; make it writable first", path);
	case EBUSY:
	case ETXTBSY:
		return bc_fail(-EBUSY, "%s is in use; unmount or close it first", path);
	default:
		return bc_fail_errno("%s: cannot open", path);
	}
}

/* Sets errno. A write-protected block device opens for writing, and only fails the writes. */
static int open_node(const char *path, int flags, bool is_block)
{
	int read_only = 0,
	    fd = open(path, flags | O_CLOEXEC | O_NOCTTY | (is_block ? O_DIRECT : 0));

	if (fd >= 0 && is_block && flags == O_RDWR && !ioctl(fd, BLKROGET, &read_only) &&
	    read_only) {
		close(fd);
		errno = EROFS;
		return -1;
	}
	return fd;
}

static int open_existing(struct bc_device *device, enum bc_device_access access)
{
	const char *path = device->path, *route = device->route ?: path;
	struct stat st;

	/* Look first: opening a FIFO would block, and opening a tape or a watchdog acts on it. */
	if (stat(route, &st))
		return fail_open(path);
	if (!S_ISBLK(st.st_mode) && !S_ISREG(st.st_mode))
		return bc_fail(-ENODEV, "%s is %s; give a block device or a regular file", path,
			       S_ISDIR(st.st_mode)  ? "a directory" :
			       S_ISFIFO(st.st_mode) ? "a FIFO" :
			       S_ISCHR(st.st_mode)  ? "a character device" :
						      "a socket");

	if (access != BC_DEVICE_READ) {
		device->fd = open_node(route, O_RDWR, S_ISBLK(st.st_mode));
		device->writable = device->fd >= 0;
		if (device->writable)
			return 0;
		if (access == BC_DEVICE_WRITE ||
		    (errno != EROFS && errno != EACCES && errno != EPERM))
			return fail_open(path);
	}
	device->fd = open_node(route, O_RDONLY, S_ISBLK(st.st_mode));
	return device->fd < 0 ? fail_open(path) : 0;
}

/* A new file's name survives a power cut only once its directory has been flushed. */
static int flush_directory_of(const char *path)
{
	char *copy = strdup(path);
	int fd, err = 0;

	if (!copy)
		return bc_fail_memory();
	fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* A directory may be unreadable, and some file systems cannot flush one. */
	if (fd >= 0) {
		if (fsync(fd) && errno != EINVAL)
			err = bc_fail_errno("%s: cannot flush its directory", path);
		close(fd);
	}
	free(copy);
	return err;
}

static int create_file(struct bc_device *device)
{
	int err;

	device->fd = open(device->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (device->fd < 0 && errno == EEXIST)
		return bc_fail(-EEXIST, "%s already exists; choose another name", device->path);
	if (device->fd < 0)
		return bc_fail_errno("%s: cannot create", device->path);
	device->writable = true;
	err = flush_directory_of(device->path);
	if (err)
		unlink(device->path);
	return err;
}

static int describe(struct bc_device *device)
{
	int block_size = 1;
	struct stat st;

	if (fstat(device->fd, &st) ||
	    (S_ISBLK(st.st_mode) && ioctl(device->fd, BLKSSZGET, &block_size)))
		return bc_fail_errno("%s: cannot examine", device->path);
	device->is_block = S_ISBLK(st.st_mode);
	device->block_size = block_size;
	device->devno = device->is_block ? st.st_rdev : st.st_dev;
	device->inode = device->is_block ? 0 : st.st_ino;
	return bc_device_measure(device);
}

static int open_as(struct bc_device **opened, const char *path, const char *route,
		   enum bc_device_access access)
{
	struct bc_device *device = calloc(1, sizeof(*device));
	int err;

	*opened = NULL;
	if (!device)
		return bc_fail_memory();
	device->fd = device->claim_fd = -1;
	device->path = strdup(path);
	device->route = route ? strdup(route) : NULL;
	if (!device->path || (route && !device->route))
		err = bc_fail_memory();
	else if (access == BC_DEVICE_CREATE)
		err = create_file(device);
	else
		err = open_existing(device, access);
	if (!err)
		err = describe(device);
	if (err) {
		bc_device_close(device);
		return err;
	}
	bc_debug("%s: opened for %s, %" PRIu64 " bytes", path,
		 device->writable ? "writing" : "reading", device->size);
	*opened = device;
	return 0;
}

int bc_device_open(struct bc_device **device, const char *path, enum bc_device_access access)
{
	return open_as(device, path, NULL, access);
}

int bc_device_open_number(struct bc_device **device, dev_t devno, const char *name,
			  enum bc_device_access access)
{
	char node[PATH_MAX];
	int err;

	*device = NULL;
	if (!bc_sysfs_node(devno, node, sizeof(node)))
		return bc_fail(-ENODEV, "%s is gone, or has no node in /dev", name);
	err = open_as(device, name, node, access);
	if (err || ((*device)->is_block && (*device)->devno == devno))
		return err;
	bc_device_close(*device);
	*device = NULL;
	return bc_fail(-ENODEV, "%s has just been replaced; try again", node);
}

static struct bc_short_text route_to(int fd)
{
	struct bc_short_text route;

	bc_text_format(route.text, sizeof(route.text), "/proc/self/fd/%d", fd);
	return route;
}

int bc_device_open_fd(struct bc_device **device, int fd, const char *name,
		      enum bc_device_access access)
{
	int err = open_as(device, name, route_to(fd).text, access);

	if (err)
		return err;
	free((*device)->route);
	(*device)->route = strdup(route_to((*device)->fd).text);
	if ((*device)->route)
		return 0;
	bc_device_close(*device);
	*device = NULL;
	return bc_fail_memory();
}

int bc_device_open_memory(struct bc_device **opened, const char *name, uint64_t size)
{
	struct bc_device *device = calloc(1, sizeof(*device));
	int err = 0;

	*opened = NULL;
	if (!device)
		return bc_fail_memory();
	*device = (struct bc_device){ .fd = memfd_create(name, MFD_CLOEXEC),
				      .writable = true,
				      .claim_fd = -1 };
	if (device->fd < 0)
		err = bc_fail_errno("cannot make a file in memory");
	device->path = strdup(route_to(device->fd).text);
	if (!err)
		err = device->path ? describe(device) : bc_fail_memory();
	if (!err)
		err = bc_device_truncate(device, size);
	if (err)
		bc_device_close(device);
	else
		*opened = device;
	return err;
}

static bool is_at(const struct bc_device *device, const struct stat *st)
{
	return S_ISBLK(st->st_mode) ? device->is_block && device->devno == st->st_rdev :
				      device->devno == st->st_dev && device->inode == st->st_ino;
}

int bc_device_reopen(const struct bc_device *device, int flags)
{
	int fd = open(route_to(device->fd).text, flags | O_CLOEXEC);
	struct stat st;

	if (fd >= 0 || errno != ENOENT)
		return fd;
	/* There is no /proc. */
	fd = open(device->route ?: device->path, flags | O_CLOEXEC);
	if (fd < 0 || (!fstat(fd, &st) && is_at(device, &st)))
		return fd;
	close(fd);
	errno = ESTALE;
	return -1;
}

void bc_device_locate(const struct bc_device *device, char path[PATH_MAX])
{
	ssize_t length = readlink(route_to(device->fd).text, path, PATH_MAX - 1);

	if (length > 0)
		path[length] = '\0';
	else
		bc_text_copy(path, PATH_MAX, device->path);
}

void bc_device_unlink(const struct bc_device *device)
{
	struct stat st;

	if (!lstat(device->path, &st) && is_at(device, &st))
		unlink(device->path);
}

int bc_device_check_kept(const struct bc_device *device)
{
	struct stat st;

	/* A file that never had a name, or whose file system counts no links, is still at its path. */
	if (device->is_block || device->route || fstat(device->fd, &st) || st.st_nlink ||
	    (!stat(device->path, &st) && is_at(device, &st)))
		return 0;
	return bc_fail(-ENODEV, "%s was deleted or replaced meanwhile; look at it, and try again",
		       device->path);
}

int bc_device_check_length(const struct bc_device *device)
{
	off_t end = lseek(device->fd, 0, SEEK_END);

	if (end < 0 || (uint64_t)end >= device->size)
		return 0;
	return bc_fail_as(BCS_TRUNCATED,
			  "%s was cut short meanwhile, and what lay past the cut is lost",
			  device->path);
}

void bc_device_close(struct bc_device *device)
{
	if (!device)
		return;
	if (device->claim_fd >= 0)
		close(device->claim_fd);
	if (device->fd >= 0)
		close(device->fd);
	free(device->path);
	free(device->route);
	free(device);
}

bool bc_device_same(const struct bc_device *a, const struct bc_device *b)
{
	return a->is_block == b->is_block && a->devno == b->devno && a->inode == b->inode;
}

void *bc_device_buffer(size_t size)
{
	void *buffer;

	if (posix_memalign(&buffer, BUFFER_ALIGNMENT, MAX(size, 1))) {
		bc_error_set("out of memory");
		return NULL;
	}
	/* One call is cheaper than a fault for each page. Where it fails, memset() does the same. */
	if (size >= BC_MIB)
		madvise(buffer, size, MADV_POPULATE_WRITE);
	return memset(buffer, 0, size);
}

static int transfer(struct bc_device *device, bool writing, uint8_t *buffer, size_t size,
		    uint64_t offset)
{
	while (size) {
		ssize_t done = writing ? pwrite(device->fd, buffer, size, (off_t)offset) :
					 pread(device->fd, buffer, size, (off_t)offset);

		if (done < 0 && errno == EINTR)
			continue;
		if (done == 0)
			errno = EIO;
		if (done <= 0)
			return bc_fail_errno("%s: cannot %s at byte %" PRIu64, device->path,
					     writing ? "write" : "read", offset);
		buffer += done;
		offset += done;
		size -= done;
	}
	return 0;
}

static int transfer_unaligned(struct bc_device *device, bool writing, uint8_t *buffer, size_t size,
			      uint64_t offset)
{
	uint64_t start = ROUND_DOWN(offset, device->block_size);
	size_t span = ROUND_UP(offset + size, device->block_size) - start;
	uint8_t *blocks = bc_device_buffer(span);
	int err = 0;

	if (!blocks)
		return -ENOMEM;
	if (!writing || span != size)
		err = transfer(device, false, blocks, span, start);
	if (!err && writing) {
		memcpy(blocks + (offset - start), buffer, size);
		err = transfer(device, true, blocks, span, start);
	} else if (!err) {
		memcpy(buffer, blocks + (offset - start), size);
	}
	free(blocks);
	return err;
}

static int access_range(struct bc_device *device, bool writing, uint8_t *buffer, size_t size,
			uint64_t offset)
{
	if (offset > device->size || size > device->size - offset)
		return bc_fail(-EIO,
			       "%s ends at byte %" PRIu64 ", before the %zu bytes at %" PRIu64,
			       device->path, device->size, size, offset);
	if (((uintptr_t)buffer | size | offset) % device->block_size)
		return transfer_unaligned(device, writing, buffer, size, offset);
	return transfer(device, writing, buffer, size, offset);
}

int bc_device_read(struct bc_device *device, void *buffer, size_t size, uint64_t offset)
{
	return access_range(device, false, buffer, size, offset);
}

/* NOLINTNEXTLINE(misc-no-recursion): each call halves the size */
bool bc_read_what_is_left(struct bc_device *device, uint8_t *bytes, size_t size, uint64_t offset)
{
	size_t half = ROUND_DOWN(size / 2, MAX(device->block_size, BC_SECTOR));
	bool first;

	if (!bc_device_read(device, bytes, size, offset))
		return true;
	if (!half) {
		memset(bytes, 0, size);
		return false;
	}
	first = bc_read_what_is_left(device, bytes, half, offset);
	return bc_read_what_is_left(device, bytes + half, size - half, offset + half) && first;
}

int bc_device_write(struct bc_device *device, const void *buffer, size_t size, uint64_t offset)
{
	return access_range(device, true, (void *)buffer, size, offset);
}

int bc_device_flush(struct bc_device *device)
{
	bc_debug("%s: flushing", device->path);
	return fsync(device->fd) ? bc_fail_errno("%s: cannot flush", device->path) : 0;
}

int bc_device_clear(struct bc_device *device, size_t size, uint64_t offset)
{
	void *zeros;
	int err;

	if (!device->is_block && !fallocate(device->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
					    (off_t)offset, (off_t)size))
		return 0;
	zeros = bc_device_buffer(size);
	err = zeros ? bc_device_write(device, zeros, size, offset) : -ENOMEM;
	free(zeros);
	return err;
}

int bc_device_truncate(struct bc_device *device, uint64_t size)
{
	bc_debug("%s: setting its length to %" PRIu64 " bytes", device->path, size);
	if (ftruncate(device->fd, (off_t)size))
		return bc_fail_errno("%s: cannot make it %" PRIu64 " bytes long", device->path,
				     size);
	device->size = size;
	return 0;
}

static int set_metadata_lock(struct bc_device *device, short type)
{
	struct flock lock = { .l_type = type, .l_start = BC_LOCK_METADATA, .l_len = 1 };

	return TEMP_FAILURE_RETRY(fcntl(device->fd, F_OFD_SETLKW, &lock));
}

int bc_device_lock(struct bc_device *device)
{
	bc_debug("%s: taking the %s header lock", device->path,
		 device->writable ? "exclusive" : "shared");
	if (set_metadata_lock(device, device->writable ? F_WRLCK : F_RDLCK))
		return bc_fail_errno("%s: cannot lock", device->path);
	return (device->writable ? bc_device_check_kept(device) : 0) ?: bc_device_measure(device);
}

void bc_device_unlock(struct bc_device *device)
{
	set_metadata_lock(device, F_UNLCK);
}
