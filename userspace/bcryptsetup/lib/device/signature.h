/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What else a device seems to hold, according to libblkid. */
#ifndef BC_DEVICE_SIGNATURE_H
#define BC_DEVICE_SIGNATURE_H

#include "lib/device/device.h"

struct bc_signature {
	char type[64]; /* "ext4", "swap", "swsuspend", "crypto_LUKS", "gpt", ...; empty for none */
	char uuid[64];
	char label[128];
	bool partition_table;
	uint64_t magic_offset; /* of a file system's magic number */
	uint64_t block_size; /* the largest sector that it can live on; 0 if unknown */
	char partition_uuid[64], partition_label[160]; /* its entry, if it is a partition */
};

/* The first file system, RAID member, container or partition table found. */
int bc_signature_find(struct bc_device *device, struct bc_signature *signature);
/* The same, as if the device began at @offset. */
int bc_signature_find_at(struct bc_device *device, uint64_t offset, struct bc_signature *signature);

bool bc_sector_looks_random(const uint8_t *sector);

#endif
