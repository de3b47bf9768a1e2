/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What makes the server fit to outlive its command, and to stand under a block device. */
#ifndef BC_BACKENDS_FUSE_DAEMON_H
#define BC_BACKENDS_FUSE_DAEMON_H

/* @folder holds its shared state. Returns a signalfd for SIGTERM and SIGINT, or -1 with errno. */
int bc_fuse_daemon_settle(const char *folder);

#endif
