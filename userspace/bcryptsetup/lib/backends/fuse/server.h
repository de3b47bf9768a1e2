/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The process that serves one volume. It is a fresh program, which has seen no secret but the key. */
#ifndef BC_BACKENDS_FUSE_SERVER_H
#define BC_BACKENDS_FUSE_SERVER_H

/* The program must pass this verb to bc_fuse_serve(). */
#define BC_FUSE_SERVER_VERB "serve"

/* What it inherits. The last two carry the claim on the device; a file has only the first. */
enum bc_fuse_server_fd {
	BC_FUSE_FD_STATE = 3,
	BC_FUSE_FD_LISTENER,
	BC_FUSE_FD_DEVICE,
	BC_FUSE_FD_CLAIM,
};

/* Returns when the volume is closed. */
int bc_fuse_serve(void);

#endif
