/* SPDX-License-Identifier: GPL-2.0-or-later */
/* "Backup and restore" in format-spec/writing.md. */
#ifndef BC_VOLUME_BACKUP_H
#define BC_VOLUME_BACKUP_H

#include "lib/volume/volume.h"

/* If not, only a key tells which of them a backup should hold. */
bool bc_volume_bands_agree(const struct bc_volume *volume);
/* Its bands agree, or it is unlocked. @file is new and empty. */
int bc_volume_back_up(struct bc_volume *volume, struct bc_device *file);

struct bc_restore {
	struct bc_volume *backup; /* unlocked */
	struct bc_device *device; /* claimed */
	bool as_header_file; /* the user named @device with --header */
	bool force; /* overwrite another volume or format, or headers with other keys */
	uint64_t size; /* of the cleartext, where the volume was shrunk and no band says so; or 0 */
};

/* Finds whatever bc_volume_restore() would refuse, and writes nothing. */
int bc_volume_check_restore(const struct bc_restore *restore);
int bc_volume_restore(const struct bc_restore *restore);

#endif
