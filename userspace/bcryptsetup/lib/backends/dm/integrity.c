// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/dm/integrity.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/host.h"
#include "lib/backends/dm/devmapper.h"
#include "lib/backends/dm/backing_device.h"

#define FILL_SIZE BC_MIB

int bc_integrity_check(void)
{
	int err = bc_dm_require_target("integrity");

	if (err == -ENOENT)
		return bc_fail(-EOPNOTSUPP,
			       "integrity needs dm-integrity, which this kernel lacks");
	return err ? bc_fail(err, "integrity needs dm-integrity: %s", bc_error_message()) : 0;
}

static int create_layers(struct bc_layers *layers, const struct bc_layout *layout, dev_t lower,
			 enum bc_integrity_use use)
{
	if (strcmp(layout->integrity.algorithm, BC_INTEGRITY_ALGORITHM) != 0)
		return bc_fail(-EPROTONOSUPPORT, "unknown integrity %s",
			       layout->integrity.algorithm);
	return bc_integrity_check() ?: bc_layers_create(layers, layout, lower, use);
}

static struct bc_device top_layer(const struct bc_layers *layers)
{
	return (struct bc_device){
		.path = "the volume",
		.fd = layers->fd,
		.size = layers->size,
		.block_size = BC_LAYERS_BLOCK,
	};
}

/*
 * The kernel empties the journal on closing only if something went through it, and a journal that
 * is not empty bars reading from write-protected media. So one block is put back as it is.
 */
static int touch_journal(const struct bc_layers *layers)
{
	struct bc_device device = top_layer(layers);
	uint8_t block[BC_LAYERS_BLOCK];

	/* A block that fails its tag must stay as it is, and is no reason to withhold the rest. */
	if (bc_device_read(&device, block, sizeof(block), 0))
		return 0;
	return bc_device_write(&device, block, sizeof(block), 0);
}

int bc_integrity_open(struct bc_layers *layers, const struct bc_layout *layout, dev_t lower,
		      bool read_only)
{
	int err;

	if (layout->allow_discards)
		return bc_fail(-EINVAL, "a volume with integrity takes no discards; leave "
					"{BCS_ALLOW_DISCARDS} out");
	err = create_layers(layers, layout, lower,
			    read_only ? BC_INTEGRITY_TO_READ : BC_INTEGRITY_TO_WRITE);
	if (err)
		return err;
	if (layers->size < layout->size)
		err = bc_fail(-EBADMSG,
			      "the volume's dm-integrity area is shorter than its header says");
	/* dm-integrity starts up even if it cannot replay its journal, and then fails all I/O. */
	else if (fsync(layers->fd))
		err = bc_fail(-EBADMSG, "dm-integrity cannot replay the volume's journal; %s",
			      read_only ? "open it, or a copy of it, for writing once" :
					  "dmesg says why");
	else if (!read_only)
		err = touch_journal(layers);
	if (err)
		bc_layers_release(layers);
	return err;
}

/* Random, so that unused space looks like ciphertext. */
static int write_every_tag(const struct bc_layers *layers)
{
	uint8_t *buffer = bc_device_buffer(FILL_SIZE);
	struct bc_device device = top_layer(layers);
	int err = buffer ? 0 : -ENOMEM;

	for (uint64_t done = 0; !err && done < device.size;) {
		size_t size = MIN(FILL_SIZE, device.size - done);

		err = bc_random(buffer, size) ?: bc_device_write(&device, buffer, size, done);
		done += size;
		err = err ?: bc_progress("writing tags", done, device.size);
	}
	free(buffer);
	return err ?: bc_device_flush(&device);
}

int bc_integrity_format(struct bc_device *device, struct bc_layout *layout)
{
	struct bc_layers layers;
	struct bc_dm_backing lower;
	int err = bc_dm_backing_get(&lower, device, layout, false);

	if (err)
		return err;
	err = create_layers(&layers, layout, lower.devno, BC_INTEGRITY_TO_FORMAT);
	if (!err) {
		err = write_every_tag(&layers);
		layout->size = layers.size;
		bc_layers_release(&layers);
	}
	bc_dm_backing_put(&lower, true);
	return err ?: bc_device_flush(device);
}
