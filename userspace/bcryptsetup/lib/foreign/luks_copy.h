/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A private copy of a LUKS header, for libcryptsetup to load in the place of the device.
 *
 * Given the device, it would rewrite a damaged or stale half of a LUKS2 header, and it would need root
 * for its file locks. Its only switch for that acts on the whole process, and cannot be switched back.
 * A header that is copied during a change fails its checksum, so none is misread.
 */
#ifndef BC_FOREIGN_LUKS_COPY_H
#define BC_FOREIGN_LUKS_COPY_H

#include "lib/device/device.h"

/* All zero is the empty state. */
struct bc_luks_copy {
	uint8_t *bytes; /* zero wherever nothing was copied */
	size_t size;
	int fd;
	char path[32];
	bool unreadable; /* some of it */
};

/*
 * Copy the metadata, which tells where the key slots are. False without /proc, or under a low
 * `ulimit -f`.
 */
bool bc_luks_copy_make(struct bc_luks_copy *copy, const struct bc_device *header);
/* What cannot be read stays zero, and so counts as damaged. */
void bc_luks_copy_add(struct bc_luks_copy *copy, const struct bc_device *header, uint64_t offset,
		      uint64_t size);
void bc_luks_copy_release(struct bc_luks_copy *copy);

#endif
