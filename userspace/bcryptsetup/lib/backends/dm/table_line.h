/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table and status lines of the bcrypt and crypt targets, and our device-mapper UUIDs. */
#ifndef BC_BACKENDS_DM_TABLE_LINE_H
#define BC_BACKENDS_DM_TABLE_LINE_H

#include "lib/backends/dm/devmapper.h"
#include "lib/mapping/mapping.h"

/* What a table line says beyond the fields of a struct bc_mapping. */
struct bc_dm_source {
	char key[96]; /* a keyring reference, "-", or empty where the line has anything else */
	dev_t device;
};

/* The data starts at layout->offset of source->device. */
int bc_dm_line_format(char line[BC_DM_LINE_MAX], const struct bc_layout *layout,
		      const struct bc_timeouts *timeouts, const struct bc_dm_source *source);

/* Both cut @line up. Words that a later target may add are passed over. */
bool bc_dm_line_parse(char *line, struct bc_mapping *mapping, struct bc_dm_source *source);
void bc_dm_status_parse(char *line, struct bc_mapping *mapping);

/*
 * "BCRYPT-<type>-<random>-<the volume's UUID>": clones of a volume can be open side by side. An L
 * before <random> marks a table that libcryptsetup wrote, and an E or a D one of a volume that is
 * partly encrypted or decrypted. A re-encryption can end while it is open, and so has no mark.
 */
int bc_dm_uuid_format(char *uuid, size_t size, const struct bc_layout *layout);
bool bc_dm_uuid_is_delegated(const char *uuid);
/* False if bcryptsetup did not make it. */
bool bc_dm_uuid_parse(const char *uuid, struct bc_mapping *mapping);

#endif
