/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file system, whose root is the one file. */
#ifndef BC_BACKENDS_FUSE_FILE_OPERATIONS_H
#define BC_BACKENDS_FUSE_FILE_OPERATIONS_H

#include "lib/backends/fuse/requests.h"

/* Their user data is a struct bc_fuse_requests. */
extern const struct fuse_lowlevel_ops bc_fuse_file_operations;

#endif
