// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/fuse/file_operations.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#define REQUESTS_IN_FLIGHT 64

static time_t mounted_at;

static void on_read(fuse_req_t handle, fuse_ino_t inode, size_t size, off_t offset,
		    struct fuse_file_info *file)
{
	(void)inode, (void)file;
	bc_fuse_requests_submit(fuse_req_userdata(handle),
				&(struct bc_fuse_access){ handle, NULL, size, offset });
}

static void on_write(fuse_req_t handle, fuse_ino_t inode, const char *data, size_t size,
		     off_t offset, struct fuse_file_info *file)
{
	(void)inode, (void)file;
	bc_fuse_requests_submit(fuse_req_userdata(handle),
				&(struct bc_fuse_access){ handle, data, size, offset });
}

static void on_fsync(fuse_req_t handle, fuse_ino_t inode, int data_only,
		     struct fuse_file_info *file)
{
	struct bc_fuse_requests *requests = fuse_req_userdata(handle);
	int err = bc_fuse_io_flush(requests->io);

	(void)inode, (void)data_only, (void)file;
	if (err)
		bc_fuse_requests_fail(requests, handle, err);
	else
		fuse_reply_err(handle, 0);
}

static void on_getattr(fuse_req_t handle, fuse_ino_t inode, struct fuse_file_info *file)
{
	const struct bc_fuse_requests *requests = fuse_req_userdata(handle);
	const struct stat st = {
		.st_ino = inode,
		.st_mode = S_IFREG | (requests->state->read_only ? 0400 : 0600),
		.st_nlink = 1,
		.st_uid = geteuid(),
		.st_gid = getegid(),
		.st_size = (off_t)requests->state->size,
		.st_blocks = (blkcnt_t)(requests->state->size / BC_SECTOR),
		.st_atime = mounted_at,
		.st_mtime = mounted_at,
		.st_ctime = mounted_at,
	};

	(void)file;
	fuse_reply_attr(handle, &st, 0);
}

/* As on a block device, O_TRUNC does nothing, so that `dd of=` and `>` work. */
static void on_setattr(fuse_req_t handle, fuse_ino_t inode, struct stat *st, int changes,
		       struct fuse_file_info *file)
{
	(void)st;
	if (changes & (FUSE_SET_ATTR_MODE | FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID))
		fuse_reply_err(handle, EPERM);
	else
		on_getattr(handle, inode, file);
}

static void count_close(struct bc_fuse_requests *requests)
{
	if (--requests->state->opens == 0)
		bc_fuse_requests_ring(requests);
}

static void on_open(fuse_req_t handle, fuse_ino_t inode, struct fuse_file_info *file)
{
	struct bc_fuse_requests *requests = fuse_req_userdata(handle);

	(void)inode;
	/* The kernel caches no cleartext, and neither open() nor close() waits for held I/O. */
	file->direct_io = file->keep_cache = file->noflush = true;
	requests->state->opens++;
	if (fuse_reply_open(handle, file))
		count_close(requests);
}

static void on_release(fuse_req_t handle, fuse_ino_t inode, struct fuse_file_info *file)
{
	(void)inode, (void)file;
	count_close(fuse_req_userdata(handle));
	fuse_reply_err(handle, 0);
}

static void on_init(void *requests, struct fuse_conn_info *connection)
{
	(void)requests;
	mounted_at = time(NULL);
	/* Without ASYNC_DIO, a write that fails half way is short, and a loop device calls that done. */
	connection->want &= FUSE_CAP_ASYNC_READ | FUSE_CAP_ASYNC_DIO;
	connection->max_write = BC_FUSE_IO_MAX;
	connection->max_background = connection->congestion_threshold = REQUESTS_IN_FLIGHT;
}

/*
 * There is no fallocate(), and so no discard. A loop device sends a discard and a request to write
 * zeroes as the same hole, and a hole in the ciphertext would not read back as zeroes.
 */
const struct fuse_lowlevel_ops bc_fuse_file_operations = {
	.init = on_init,
	.getattr = on_getattr,
	.setattr = on_setattr,
	.open = on_open,
	.release = on_release,
	.read = on_read,
	.write = on_write,
	.fsync = on_fsync,
};
