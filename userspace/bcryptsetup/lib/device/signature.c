// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/device/signature.h"

#include <fcntl.h>
#include <unistd.h>

#include <blkid.h>

#include "lib/base/error.h"
#include "lib/base/text.h"

static bool take_value(blkid_probe probe, const char *name, char *text, size_t size)
{
	const char *value;

	return !blkid_probe_lookup_value(probe, name, &value, NULL) &&
	       bc_text_copy(text, size, value);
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
	blkid_probe_set_partitions_flags(probe, BLKID_PARTS_ENTRY_DETAILS);
	blkid_probe_set_superblocks_flags(probe, BLKID_SUBLKS_TYPE | BLKID_SUBLKS_UUID |
							 BLKID_SUBLKS_LABEL | BLKID_SUBLKS_BADCSUM);
	result = blkid_do_fullprobe(probe);
	if (result == 0) {
		if (!take_value(probe, "TYPE", signature->type, sizeof(signature->type)))
			signature->partition_table = take_value(probe, "PTTYPE", signature->type,
								sizeof(signature->type));
		take_value(probe, "UUID", signature->uuid, sizeof(signature->uuid));
		take_value(probe, "LABEL", signature->label, sizeof(signature->label));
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
