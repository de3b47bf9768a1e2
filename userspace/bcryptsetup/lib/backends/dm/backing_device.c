// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/dm/backing_device.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "lib/device/claim.h"
#include "lib/device/loop.h"

/* A table claims its device. A loop device does not, unless the descriptor that it keeps does. */
static int attach_exclusively(const struct bc_device *device, uint32_t block_size, bool read_only,
			      dev_t *devno)
{
	struct bc_device claimed = *device;
	int loop;

	claimed.fd = bc_device_reopen(device, (read_only ? O_RDONLY : O_RDWR) | O_EXCL);
	if (claimed.fd < 0)
		return bc_fail_errno("%s: cannot open", device->path);
	loop = bc_loop_attach(&claimed, block_size, read_only, devno);
	close(claimed.fd);
	return loop;
}

int bc_dm_backing_get(struct bc_dm_backing *lower, struct bc_device *device,
		      const struct bc_layout *layout, bool read_only)
{
	uint64_t edges = layout->offset | layout->size | layout->integrity.area_size;
	/* A table starts and ends on its device's blocks, which another enclosure may make larger. */
	bool off_blocks = edges % device->block_size;
	/* dm-integrity replays its journal even under a read-only table. A read-only loop stops it. */
	bool must_shield = read_only && layout->integrity.algorithm[0];
	uint32_t block_size = edges % layout->sector_size ? BC_SECTOR : layout->sector_size;

	*lower = (struct bc_dm_backing){ .devno = device->devno, .loop_fd = -1 };
	bc_device_yield_to_kernel(device);
	if (!device->is_block)
		lower->loop_fd = bc_loop_attach(device, block_size, read_only, &lower->devno);
	else if (off_blocks || must_shield)
		lower->loop_fd = attach_exclusively(device, block_size, read_only, &lower->devno);
	else
		return 0;
	return MIN(lower->loop_fd, 0);
}

void bc_dm_backing_put(struct bc_dm_backing *lower, bool unused)
{
	if (lower->loop_fd < 0)
		return;
	if (unused)
		bc_loop_release(lower->loop_fd, lower->devno);
	else
		close(lower->loop_fd);
}
