/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file system, whose root is the one file. */
#ifndef BC_FUSE_FILE_H
#define BC_FUSE_FILE_H

#include "lib/fuse/gate.h"

/* Their user data is a struct bc_fuse_gate. */
extern const struct fuse_lowlevel_ops bc_fuse_file_operations;

#endif
