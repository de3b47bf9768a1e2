/* SPDX-License-Identifier: GPL-2.0-or-later */
/* To add a back end, write its struct bc_backend and list it in backends.c. */
#ifndef BC_MAPPING_BACKENDS_H
#define BC_MAPPING_BACKENDS_H

#include "lib/mapping/mapping.h"

extern const struct bc_backend bc_backend_bcrypt, bc_backend_crypt, bc_backend_fuse;

/* In the order that they are tried. Ends with NULL. */
extern const struct bc_backend *const bc_backends[];

#endif
