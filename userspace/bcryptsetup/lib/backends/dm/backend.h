/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of the bcrypt and crypt back ends, which differ in little but the target's name. */
#ifndef BC_BACKENDS_DM_BACKEND_H
#define BC_BACKENDS_DM_BACKEND_H

#include "lib/backends/dm/table_line.h"
#include "lib/mapping/backends.h"

int bc_dm_open(const struct bc_backend *backend, const struct bc_open_request *request);
int bc_dm_find(const char *name, struct bc_mapping *mapping);
const char *bc_dm_crypt_module(const char *name);
int bc_dm_close(const struct bc_mapping *mapping, enum bc_close_mode mode);
int bc_dm_wipe_key(const struct bc_mapping *mapping);
int bc_dm_restore_key(const struct bc_mapping *mapping, const struct bc_layout *layout);
int bc_dm_renew_key(const struct bc_mapping *mapping, const struct bc_layout *layout);

/* The crypt_flags that @target takes in this kernel. The bcrypt target needs none. */
unsigned int bc_dm_crypt_flags_of(const char *target);

/* The key reference and the device in the mapping's present table. Refuses a delegated volume. */
int bc_dm_find_source(const struct bc_mapping *mapping, struct bc_dm_source *source);

/* Under another mount, the path of its file could lead into a locked volume, even this one. */
bool bc_dm_path_is_uncovered(const struct bc_mapping *mapping);

#endif
