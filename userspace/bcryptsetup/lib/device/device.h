/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A block device or a regular file, read and written alike. */
#ifndef BC_DEVICE_DEVICE_H
#define BC_DEVICE_DEVICE_H

#include <limits.h>
#include <sys/types.h>

#include "base/util.h"

struct bc_device {
	char *path; /* as the user gave it, for messages */
	char *route; /* what a library must open it by, if not by @path */
	int fd;
	uint64_t size; /* in bytes */
	uint32_t block_size; /* a block device's logical block size; 1 for a file */
	bool is_block;
	bool writable;
	dev_t devno; /* the block device's number, or that of the file's file system */
	ino_t inode; /* 0 for a block device */
	int claim_fd; /* see claim.h */
};

enum bc_device_access {
	BC_DEVICE_READ,
	BC_DEVICE_WRITE, /* fails with -EROFS on write-protected media */
	BC_DEVICE_WRITE_IF_ABLE, /* falls back to reading; see ->writable */
	BC_DEVICE_CREATE, /* a new, empty file of mode 0600; -EEXIST if the name is taken */
};

/* A missing path, a directory, a FIFO or a character device fails at once with -ENODEV. */
int bc_device_open(struct bc_device **device, const char *path, enum bc_device_access access);
/* The same for the block device @devno, or for whatever @fd is. @name serves only for messages. */
int bc_device_open_number(struct bc_device **device, dev_t devno, const char *name,
			  enum bc_device_access access);
int bc_device_open_fd(struct bc_device **device, int fd, const char *name,
		      enum bc_device_access access);
/* A new file in memory, of @size bytes. /proc shows @name for it, after "/memfd:". */
int bc_device_open_memory(struct bc_device **device, const char *name, uint64_t size);
/* Another descriptor of the same thing, wherever its path leads by now. -1, with errno, if not. */
int bc_device_reopen(const struct bc_device *device, int flags);
/* Its canonical path by now, for people to read. */
void bc_device_locate(const struct bc_device *device, char path[PATH_MAX]);
/* Remove a file that we made, unless its path has come to lead to another. */
void bc_device_unlink(const struct bc_device *device);
/* Fails if it is a file that has lost its last name, so that whatever is written would be lost. */
int bc_device_check_kept(const struct bc_device *device);
/* Fails if it has become shorter than ->size. */
int bc_device_check_length(const struct bc_device *device);
/* Takes NULL. Ends any lock and claim. */
void bc_device_close(struct bc_device *device);

/* Read ->size again. */
int bc_device_measure(struct bc_device *device);

/* Whether both are the same thing, by whatever paths. */
bool bc_device_same(const struct bc_device *a, const struct bc_device *b);

/*
 * All @size bytes or an error; a range that passes the end is -EIO. Threads may share a device.
 *
 * Block devices bypass the page cache, which could be stale under a mapping. Any alignment works,
 * but buffers from bc_device_buffer() save a copy, and a write of part of a block reads and
 * rewrites the whole block, so the caller keeps two such writes apart.
 */
int bc_device_read(struct bc_device *device, void *buffer, size_t size, uint64_t offset);
int bc_device_write(struct bc_device *device, const void *buffer, size_t size, uint64_t offset);
/* Reads past bad sectors, which it leaves zero. False if there were any. */
bool bc_read_what_is_left(struct bc_device *device, uint8_t *bytes, size_t size, uint64_t offset);
/* Earlier writes are on the medium when this returns 0. */
int bc_device_flush(struct bc_device *device);

/* Zeroed and aligned, for free(). NULL, with the message recorded, when memory is out. */
void *bc_device_buffer(size_t size);

/* Make a range read as zeros; in a file, by a hole if it can have one. */
int bc_device_clear(struct bc_device *device, size_t size, uint64_t offset);
/* Grow or shrink a file, sparsely. */
int bc_device_truncate(struct bc_device *device, uint64_t size);

/*
 * Wait for other bcryptsetup processes to finish with the metadata, and read ->size again. A
 * writable device locks out everyone, a read-only one only writers. The former must
 * also pass bc_device_check_kept().
 */
int bc_device_lock(struct bc_device *device);
void bc_device_unlock(struct bc_device *device);

/* The locks are advisory, on single bytes, and belong to the open file (F_OFD_SETLK). */
enum bc_device_lock_byte {
	BC_LOCK_METADATA,
	BC_LOCK_DATA,
	BC_LOCK_CONVERSION
};

#endif
