// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/cipher/layout.h"

#include <stdlib.h>

void bc_layout_clear(struct bc_layout *layout)
{
	bc_secret_clear(&layout->key);
	bc_secret_clear(&layout->integrity.key);
	bc_secret_clear(&layout->integrity.journal_key);
	if (layout->delegate.state)
		layout->delegate.release(layout->delegate.state);
	layout->delegate.state = NULL;
	if (layout->conversion.second)
		bc_secret_clear(&layout->conversion.second->key);
	free(layout->conversion.second);
	bc_device_close(layout->conversion.elsewhere);
	layout->conversion.second = NULL;
	layout->conversion.elsewhere = NULL;
}

struct bc_segments bc_layout_segments(const struct bc_layout *layout)
{
	if (layout->conversion.segments.count)
		return layout->conversion.segments;
	return (struct bc_segments){ 1, { { .size = layout->size, .offset = layout->offset } } };
}

uint32_t bc_layout_unit(const struct bc_layout *layout)
{
	const struct bc_layout *second = layout->conversion.second;

	return MAX(layout->sector_size, second ? second->sector_size : 0);
}

static int access_stored(const struct bc_layout *layout, struct bc_device *data, uint8_t *in,
			 const uint8_t *out, size_t size, uint64_t offset)
{
	const struct bc_segments segments = bc_layout_segments(layout);
	int err = 0;

	for (size_t done = 0; !err && done < size;) {
		struct bc_segment part = bc_segments_part(&segments, offset + done, size - done);
		struct bc_device *device = part.elsewhere ? layout->conversion.elsewhere : data;

		err = in ? bc_device_read(device, in + done, part.size, part.offset) :
			   bc_device_write(device, out + done, part.size, part.offset);
		done += part.size;
	}
	return err;
}

int bc_layout_read(const struct bc_layout *layout, struct bc_device *device, uint8_t *bytes,
		   size_t size, uint64_t offset)
{
	return access_stored(layout, device, bytes, NULL, size, offset);
}

int bc_layout_write(const struct bc_layout *layout, struct bc_device *device, const uint8_t *bytes,
		    size_t size, uint64_t offset)
{
	return access_stored(layout, device, NULL, bytes, size, offset);
}
