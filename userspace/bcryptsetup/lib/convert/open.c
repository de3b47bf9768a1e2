// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/convert/open.h"

#include "base/error.h"
#include "lib/convert/converter.h"
#include "lib/device/claim.h"

/* A detached header was opened only to be read. */
static int settle(struct bc_converter *converter)
{
	struct bc_volume *volume = converter->volume;
	struct bc_device *bands = volume->device, *writable = NULL;
	int err = 0;

	if (!bands->writable)
		err = bc_device_open_fd(&writable, bands->fd, bands->path, BC_DEVICE_WRITE);
	if (!err) {
		volume->device = writable ?: bands;
		volume->access.converting = true;
		err = bc_converter_settle(converter);
		volume->access.converting = false;
		volume->device = bands;
	}
	bc_device_close(writable);
	if (!err || err == -ENOMEM || !volume->reference)
		return err;
	return bc_fail(-EROFS, "%s; until that works, the half-converted volume can only be read",
		       bc_error_message());
}

static int prepare_to_write(struct bc_converter *converter)
{
	int err = bc_converter_check_device(converter);

	if (err)
		return err;
	/* A process that was killed may have left its last record in a cache. */
	return bc_converter_is_settled(converter) ? bc_device_flush(converter->volume->device) :
						    settle(converter);
}

int bc_conversion_open(struct bc_volume *volume, struct bc_device *data, bool to_write,
		       struct bc_layout *layout)
{
	struct bc_converter converter = { 0 };
	/* A re-encryption goes on for a moment after its mapping is closed by force. */
	int err = bc_device_claim_conversion(data) ?: bc_converter_load(&converter, volume, data);

	converter.in_use = to_write;
	if (!err)
		err = to_write ? prepare_to_write(&converter) :
				 bc_converter_check_record(&converter);
	if (!err)
		err = bc_converter_layout(&converter, layout);
	bc_converter_release(&converter);
	/* A loop device or a server would keep the lock. */
	bc_device_yield_conversion(data);
	return err;
}
