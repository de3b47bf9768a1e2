/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What is known of an open volume. Each has three names in a folder that only its owner can enter:
 *
 *	NAME		where the cleartext is mounted
 *	.NAME.record	struct bc_fuse_state, which the server and the commands map
 *	.N.socket	the server's socket; N is the shared state's inode number, as socket names are short
 *
 * So `status` works whatever the server is doing, and `close` knows what a dead one left behind.
 */
#ifndef BC_BACKENDS_FUSE_SHARED_STATE_H
#define BC_BACKENDS_FUSE_SHARED_STATE_H

#include <stdatomic.h>

#include "base/clock.h"
#include "lib/mapping/mapping.h"

struct bc_fuse_state {
	uint64_t magic;

	/* Fixed before the shared state gets its name. */
	char name[BC_NAME_MAX], instance[40], type[16], uuid[40];
	char folder[PATH_MAX];
	char cipher[BC_CIPHER_TEXT_MAX], engine[32];
	uint32_t key_size, sector_size;
	uint64_t iv_offset, offset;
	bool iv_large_sectors, read_only;
	struct bc_timeouts timeouts;
	char device[PATH_MAX];
	uint64_t device_devno, device_inode;
	uint32_t device_block_size; /* 0 for a file */
	bool device_in_sysfs;

	/* The loop device on top, and its sequence number, which tells it from a later one. */
	_Atomic uint64_t loop, loop_sequence;

	/* Written by the server. Times are nanoseconds of bc_boot_time(). */
	_Atomic uint64_t size;
	_Atomic uint64_t keyed_at, used_at;
	_Atomic uint64_t encrypted, decrypted, errors;
	_Atomic uint32_t event; /* counts the changes of ->locked */
	_Atomic bool locked, suspended;
	_Atomic uint32_t opens, held; /* open files, and requests that wait for the key */
	_Atomic int flush_error;
	_Atomic bool ended; /* in good order, after a last flush */

	/* For a half-converted volume. The state of an earlier release's server ends before this. */
	struct {
		uint64_t done;
		enum bc_operation operation;
		struct bc_segments segments;
		/* Its key follows the first, in one message. */
		char second_cipher[BC_CIPHER_TEXT_MAX];
		uint32_t second_sector_size;
	} conversion;
};

/* Where in the shared state's file the segments that are `elsewhere` lie. */
#define BC_FUSE_ELSEWHERE_AT (64 * BC_KIB)

struct bc_fuse_volume {
	struct bc_fuse_state *state;
	int fd; /* of the shared state */
};

/*
 * Publish @content under its ->name; -EBUSY if that is taken. The volume counts as served for as
 * long as anyone keeps ->fd, a copy of it, or ->state.
 */
int bc_fuse_state_create(struct bc_fuse_volume *volume, struct bc_fuse_state *content);
/* -ENODEV, with no message, if there is none. */
int bc_fuse_state_open(struct bc_fuse_volume *volume, const char *name);
/* Map the shared state in ->fd. */
int bc_fuse_state_map(struct bc_fuse_volume *volume);
void bc_fuse_state_close(struct bc_fuse_volume *volume);
int bc_fuse_state_names(int (*visit)(const char *name, void *context), void *context);
/* If so, its names may be another volume's by now. */
bool bc_fuse_state_is_removed(const struct bc_fuse_volume *volume);
/* Unmount the cleartext and remove the three names. */
int bc_fuse_state_remove(const struct bc_fuse_volume *volume);

/* What the state says of the layout. Neither has a key; clear neither. */
void bc_fuse_state_layout(const struct bc_fuse_state *state, struct bc_layout *layout,
			  struct bc_layout *second);
void bc_fuse_file_path(const struct bc_fuse_state *state, char path[PATH_MAX]);
void bc_fuse_socket_name(const struct bc_fuse_volume *volume, char *name, size_t size);

bool bc_fuse_is_served(const struct bc_fuse_volume *volume);
void bc_fuse_await_end(const struct bc_fuse_volume *volume);
/*
 * The server increments ->event. That wakes whoever waits for it to differ from @event, as does the
 * server's exit.
 */
void bc_fuse_announce(const struct bc_fuse_volume *volume);
void bc_fuse_await_event(const struct bc_fuse_volume *volume, uint32_t event);

#endif
