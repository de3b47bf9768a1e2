/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The target name `crypt` in the running kernel, which dm-crypt or our module holds. */
#ifndef BC_BOOT_CRYPT_NAME_H
#define BC_BOOT_CRYPT_NAME_H

#include "base/util.h"

#define BC_CRYPT_NAME_PARAMETER "/sys/module/dm_bcrypt/parameters/crypt"

bool bc_crypt_name_is_ours(void);
bool bc_crypt_name_is_stock(void);

/* Load our module, and see that it could take the name. */
int bc_crypt_name_prepare(void);
/* Unload dm-crypt and take its place. -EBUSY while it has a mapping. */
int bc_crypt_name_take(void);
/* Mappings that are open stay with our module. */
int bc_crypt_name_give_back(void);

/* Each mapping with a `crypt` target, and our @engine for it, or NULL if dm-crypt serves it. */
typedef void bc_crypt_mapping_fn(const char *name, const char *engine, void *context);
int bc_crypt_mappings(bc_crypt_mapping_fn *visit, void *context);

#endif
