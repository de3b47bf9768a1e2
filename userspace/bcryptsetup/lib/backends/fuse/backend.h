/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The fuse back end: one server process for each volume, which shows the cleartext as one file.
 * For root, a loop device over that file makes it a block device.
 *
 *	in the command	backend.c, open.c, close.c, block_device.c
 *	between them	shared_state.c (the state, in shared memory), control.c (requests, on a socket)
 *	in the server	server.c (requests and timers), with daemon.c, server_key.c and watchdog.c
 *			-> session.c (the mount and its workers) -> file_operations.c (FUSE operations)
 *			-> requests.c (serve, hold or fail) -> sector_io.c (sectors)
 */
#ifndef BC_BACKENDS_FUSE_BACKEND_H
#define BC_BACKENDS_FUSE_BACKEND_H

#include "lib/backends/fuse/shared_state.h"
#include "lib/mapping/backends.h"

/* Whether this user can open @layout through FUSE. -EOPNOTSUPP, with the reason, if not. */
int bc_fuse_check(const struct bc_layout *layout);

int bc_fuse_open(const struct bc_open_request *request);
int bc_fuse_close(const struct bc_mapping *mapping, enum bc_close_mode mode);

/* bc_fuse_state_open(), which also checks that the name has not been reused since. */
int bc_fuse_reach(struct bc_fuse_volume *volume, const struct bc_mapping *mapping);

#endif
