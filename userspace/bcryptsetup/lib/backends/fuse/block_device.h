/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Root's block device: a loop device over the served file, and a link to it in /dev/mapper.
 *
 * It stays attached until it is let go, even if the server dies. Otherwise someone else would get
 * its number, and the link would lead to their data. Anyone may detach it all the same, so whoever
 * sees the server dead breaks the link. A deferred close removes the link first.
 */
#ifndef BC_BACKENDS_FUSE_BLOCK_DEVICE_H
#define BC_BACKENDS_FUSE_BLOCK_DEVICE_H

#include "lib/backends/fuse/shared_state.h"

int bc_fuse_loop_create(struct bc_fuse_state *state);

/* Whether the loop device in the shared state is still ours. */
bool bc_fuse_loop_exists(const struct bc_fuse_state *state);
void bc_fuse_loop_path(const struct bc_fuse_state *state, char path[PATH_MAX]);
void bc_fuse_loop_unlink(const struct bc_fuse_volume *volume);
void bc_fuse_loop_break_link(const struct bc_fuse_volume *volume);

/* Detach it now, or when its last user closes it. These do nothing if there is none. */
void bc_fuse_loop_let_go(const struct bc_fuse_state *state);
/* Take that back. False if it is too late. Waits for I/O in flight. */
bool bc_fuse_loop_keep(const struct bc_fuse_state *state);

#endif
