/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Cleartext at any offset and of any length, for many threads at once. */
#ifndef BC_BACKENDS_FUSE_SECTOR_IO_H
#define BC_BACKENDS_FUSE_SECTOR_IO_H

#include <pthread.h>
#include <sys/queue.h>

#include "lib/cipher/cipher.h"
#include "lib/backends/fuse/shared_state.h"

#define BC_FUSE_IO_MAX BC_MIB
/* A request, and the rest of a sector at each end. */
#define BC_FUSE_SCRATCH_SIZE (BC_FUSE_IO_MAX + 8 * BC_KIB)

struct bc_fuse_io {
	struct bc_fuse_state *state; /* has the geometry, and takes the counts */
	struct bc_device *device;
	struct bc_layout layout, second; /* with no keys; the size that counts is the state's */
	struct bc_cipher *_Atomic cipher; /* NULL while locked */
	pthread_rwlock_t cipher_lock; /* shared while it converts, and never across I/O */

	pthread_mutex_t lock, flush_lock;
	pthread_cond_t range_left;
	TAILQ_HEAD(, bc_fuse_range) ranges; /* in use or waiting, oldest first */
};

void bc_fuse_io_init(struct bc_fuse_io *io, struct bc_fuse_state *state, struct bc_device *device,
		     struct bc_device *elsewhere);

/* Safe while workers run. */
void bc_fuse_io_wipe_key(struct bc_fuse_io *io);

/*
 * The range lies inside the volume. *@data will point into @scratch. Both give -ENOKEY, with nothing
 * written, if the key was wiped while they waited for the disk.
 */
int bc_fuse_io_read(struct bc_fuse_io *io, uint8_t *scratch, const uint8_t **data, size_t size,
		    uint64_t offset);
int bc_fuse_io_write(struct bc_fuse_io *io, uint8_t *scratch, const uint8_t *data, size_t size,
		     uint64_t offset);
/* Needs no key. Once it has failed it always does, as the kernel tells of a lost write only once. */
int bc_fuse_io_flush(struct bc_fuse_io *io);

#endif
