/* SPDX-License-Identifier: GPL-2.0-or-later */
/* To add a back end, write its struct bc_backend and list it in backends.c. */
#ifndef BC_MAPPING_BACKENDS_H
#define BC_MAPPING_BACKENDS_H

#include "lib/mapping/mapping.h"

extern const struct bc_backend bc_backend_bcrypt, bc_backend_crypt, bc_backend_fuse;

/* In the order that they are tried. Ends with NULL. */
extern const struct bc_backend *const bc_backends[];

/* Describe the volume that @backend knows as @name, or give -ENODEV. */
int bc_backend_find(const struct bc_backend *backend, const char *name, struct bc_mapping *mapping);
/* A close has failed, since the volume is as @holder says. */
int bc_backend_fail_busy(const struct bc_mapping *mapping, const char *holder);
/* The refusal to change a volume that libcryptsetup has mapped. */
int bc_backend_fail_delegated(const struct bc_mapping *mapping);

#endif
