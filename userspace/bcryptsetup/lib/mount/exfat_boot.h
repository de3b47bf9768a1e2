/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The boot sector of exFAT. */
#ifndef BC_MOUNT_EXFAT_BOOT_H
#define BC_MOUNT_EXFAT_BOOT_H

#include "base/util.h"

/* Little-endian. Offsets and lengths count sectors. */
struct bc_exfat_boot {
	uint8_t jump[3], name[8], zero[53];
	uint64_t partition_offset, volume_length;
	uint32_t fat_offset, fat_length, heap_offset;
	uint32_t cluster_count, root_cluster, serial;
	uint16_t revision, flags;
	uint8_t sector_shift, cluster_shift, fat_count, drive, percent_in_use;
	uint8_t rest[399];
};

_Static_assert(sizeof(struct bc_exfat_boot) == BC_SECTOR, "no padding");

#endif
