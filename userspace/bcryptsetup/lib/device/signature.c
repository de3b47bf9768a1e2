// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/device/signature.h"

#include <fcntl.h>
#include <unistd.h>

#include <blkid.h>

#include "base/error.h"
#include "base/text.h"

/* A random sector has 221 different bytes, give or take 5; text and code have far fewer. */
#define RANDOM_VALUES_MIN 190
#define SHORT_MAGIC_MAX 4
#define MBR_MAGIC_AT 510

bool bc_sector_looks_random(const uint8_t *sector)
{
	bool seen[UINT8_MAX + 1] = { 0 };
	unsigned int values = 0;

	for (size_t i = 0; i < BC_SECTOR; i++) {
		values += !seen[sector[i]];
		seen[sector[i]] = true;
	}
	return values >= RANDOM_VALUES_MIN;
}

/*
 * One random device in some thousands has a short magic number in its place: Atari's, HFS+'s and
 * others. A true MBR may lie in a random sector, since not every tool clears the boot code.
 */
static bool is_chance(blkid_probe probe, int fd, uint64_t offset, bool is_table)
{
	uint8_t sector[BC_SECTOR];
	const char *text;
	size_t length;
	uint64_t at;

	if (blkid_probe_lookup_value(probe, is_table ? "PTMAGIC" : "SBMAGIC", NULL, &length) ||
	    blkid_probe_lookup_value(probe, is_table ? "PTMAGIC_OFFSET" : "SBMAGIC_OFFSET", &text,
				     NULL) ||
	    bc_parse_number(text, &at) || length > SHORT_MAGIC_MAX || at == MBR_MAGIC_AT)
		return false;
	return pread(fd, sector, BC_SECTOR, (off_t)(offset + ROUND_DOWN(at, BC_SECTOR))) ==
		       BC_SECTOR &&
	       bc_sector_looks_random(sector);
}

static bool take_value(blkid_probe probe, const char *name, char *text, size_t size)
{
	const char *value;

	return !blkid_probe_lookup_value(probe, name, &value, NULL) &&
	       bc_text_copy(text, size, value);
}

static void take_number(blkid_probe probe, const char *name, uint64_t *number)
{
	const char *value;

	if (blkid_probe_lookup_value(probe, name, &value, NULL) || bc_parse_number(value, number))
		*number = 0;
}

int bc_signature_find_at(struct bc_device *device, uint64_t offset, struct bc_signature *signature)
{
	blkid_probe probe;
	int fd, result;

	*signature = (struct bc_signature){ 0 };
	if (offset >= device->size)
		return 0;
	/* A descriptor of its own: libblkid does not align its reads for O_DIRECT. */
	fd = bc_device_reopen(device, O_RDONLY | O_NONBLOCK);
	if (fd < 0)
		return bc_fail_errno("%s: cannot look for signatures", device->path);
	probe = blkid_new_probe();
	if (!probe || blkid_probe_set_device(probe, fd, (blkid_loff_t)offset, 0)) {
		blkid_free_probe(probe);
		close(fd);
		return bc_fail(-EIO, "%s: cannot look for signatures", device->path);
	}
	blkid_probe_enable_partitions(probe, 1);
	blkid_probe_set_partitions_flags(probe, BLKID_PARTS_ENTRY_DETAILS | BLKID_PARTS_MAGIC);
	blkid_probe_set_superblocks_flags(probe, BLKID_SUBLKS_TYPE | BLKID_SUBLKS_UUID |
							 BLKID_SUBLKS_LABEL | BLKID_SUBLKS_BADCSUM |
							 BLKID_SUBLKS_MAGIC);
	result = blkid_do_fullprobe(probe);
	if (result == 0) {
		if (!is_chance(probe, fd, offset, false) &&
		    take_value(probe, "TYPE", signature->type, sizeof(signature->type))) {
			take_value(probe, "UUID", signature->uuid, sizeof(signature->uuid));
			take_value(probe, "LABEL", signature->label, sizeof(signature->label));
			take_number(probe, "SBMAGIC_OFFSET", &signature->magic_offset);
			take_number(probe, "BLOCK_SIZE", &signature->block_size);
		} else if (!is_chance(probe, fd, offset, true)) {
			signature->partition_table = take_value(probe, "PTTYPE", signature->type,
								sizeof(signature->type));
		}
		take_value(probe, "PART_ENTRY_UUID", signature->partition_uuid,
			   sizeof(signature->partition_uuid));
		take_value(probe, "PART_ENTRY_NAME", signature->partition_label,
			   sizeof(signature->partition_label));
	}
	blkid_free_probe(probe);
	close(fd);
	if (result < 0)
		return bc_fail(-EIO,
			       "%s: a read failed while looking for signatures; check the device",
			       device->path);
	return 0;
}

int bc_signature_find(struct bc_device *device, struct bc_signature *signature)
{
	return bc_signature_find_at(device, 0, signature);
}
