/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Requests to a server: one on each connection, with one answer. */
#ifndef BC_BACKENDS_FUSE_CONTROL_H
#define BC_BACKENDS_FUSE_CONTROL_H

#include "lib/backends/fuse/shared_state.h"

enum bc_fuse_verb {
	BC_FUSE_START, /* these three come with the key */
	BC_FUSE_RESUME,
	BC_FUSE_RESIZE,
	BC_FUSE_SUSPEND,
	BC_FUSE_END_IF_UNUSED,
	BC_FUSE_END_WHEN_UNUSED,
	BC_FUSE_END_NOW,
	BC_FUSE_LEND_DEVICE, /* version 1.0's servers refuse these two */
	BC_FUSE_LOCATE,
	BC_FUSE_RENEW, /* with the key */
};

struct bc_fuse_request {
	enum bc_fuse_verb verb;
	union {
		uint64_t size; /* for BC_FUSE_RESIZE */
		uint64_t deadline; /* for BC_FUSE_RENEW, by bc_boot_time() */
	};
};

/* The server's result, with its message; -ENOTCONN if it is dead. @key may be NULL. */
int bc_fuse_ask(const struct bc_fuse_volume *volume, struct bc_fuse_request request,
		const struct bc_secret *key);

/* The server's own descriptor of its device, or -ENOTCONN if none comes in a few seconds. */
int bc_fuse_borrow_device(const struct bc_fuse_volume *volume);
/* Set @path to the present one of its device, if the server tells that within a second. */
void bc_fuse_ask_path(const struct bc_fuse_volume *volume, char path[PATH_MAX]);

/* These two return a descriptor. */
int bc_fuse_listen(const struct bc_fuse_volume *volume);
/* The caller clears @key. */
int bc_fuse_accept(int listener, struct bc_fuse_request *request, struct bc_secret *key);
/* Sends this thread's message along with a failure, and closes @connection. */
void bc_fuse_answer(int connection, int err);
/* The same for a success that comes with @fd. */
void bc_fuse_lend(int connection, int fd);
void bc_fuse_tell_path(int connection, char path[PATH_MAX]);

#endif
