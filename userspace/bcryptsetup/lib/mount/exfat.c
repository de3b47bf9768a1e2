// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mount/exfat.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "lib/device/device.h"
#include "lib/mount/exfat_boot.h"

#define SECTOR_SHIFT 12
#define SECTOR (1u << SECTOR_SHIFT)

/* The boot sector, eight extended ones, two more, and a checksum; then a copy of all twelve. */
#define EXTENDED_SECTORS 8
#define REGION_SECTORS 12
#define REGION (REGION_SECTORS * SECTOR)

/* The FAT and the clusters stay where they are, which is on whole MiB. */
static bool rescale(struct bc_exfat_boot *boot)
{
	unsigned int shift = SECTOR_SHIFT - boot->sector_shift;
	uint32_t fat = le32toh(boot->fat_offset), heap = le32toh(boot->heap_offset), unit;

	if (memcmp(boot->name, "EXFAT   ", sizeof(boot->name)) != 0 || shift > 3 ||
	    boot->cluster_shift < shift || boot->fat_count != 1)
		return false;
	unit = 1u << shift;
	boot->partition_offset = 0;
	boot->volume_length = htole64(le64toh(boot->volume_length) / unit);
	boot->fat_offset = htole32(fat / unit);
	boot->fat_length = htole32(ROUND_UP(le32toh(boot->fat_length), unit) / unit);
	boot->heap_offset = htole32(heap / unit);
	boot->sector_shift += shift;
	boot->cluster_shift -= shift;
	return (fat | heap) % unit == 0 && fat / unit >= 2 * REGION_SECTORS;
}

static void build_region(uint8_t *region, const struct bc_exfat_boot *boot)
{
	const size_t summed = REGION - SECTOR, flags = offsetof(struct bc_exfat_boot, flags);
	uint32_t sum = 0;

	memcpy(region, boot, sizeof(*boot));
	for (size_t end = 2 * SECTOR; end <= (1 + EXTENDED_SECTORS) * SECTOR; end += SECTOR) {
		region[end - 2] = 0x55;
		region[end - 1] = 0xaa;
	}
	for (size_t i = 0; i < summed; i++)
		if (i != flags && i != flags + 1 &&
		    i != offsetof(struct bc_exfat_boot, percent_in_use))
			sum = (sum >> 1 | sum << 31) + region[i];
	sum = htole32(sum);
	for (size_t i = summed; i < REGION; i += sizeof(sum))
		memcpy(region + i, &sum, sizeof(sum));
}

int bc_exfat_widen_sectors(const char *path)
{
	uint8_t *region = bc_device_buffer(REGION);
	struct bc_device *device = NULL;
	struct bc_exfat_boot boot;
	int err = region ? bc_device_open(&device, path, BC_DEVICE_WRITE) : -ENOMEM;

	err = err ?: bc_device_read(device, &boot, sizeof(boot), 0);
	if (!err && !rescale(&boot))
		err = bc_fail(-EIO,
			      "mkfs.exfat chose a layout that does not suit 4096-byte sectors");
	if (!err) {
		build_region(region, &boot);
		err = bc_device_write(device, region, REGION, 0)	      ?:
			      bc_device_write(device, region, REGION, REGION) ?:
			      bc_device_flush(device);
	}
	bc_device_close(device);
	free(region);
	return err;
}
