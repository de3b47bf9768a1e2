// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/convert/online.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "base/process.h"
#include "lib/backends/dm/hold.h"
#include "lib/convert/pin.h"
#include "lib/device/mounts.h"
#include "lib/device/stack.h"
#include "lib/mapping/backends.h"

#define WINDOW_UNIT (64 * BC_KIB) /* as bc_converter_advance() takes */

struct bc_online {
	struct bc_converter *converter;
	struct bc_device *data,
		*lower; /* the converter's own, and the block device under the table */
	struct bc_hold hold;
	struct bc_pin pin;
	bool routed; /* the volume's table has a window */
	bool stuck; /* and must keep it */
};

static bool is_device(dev_t devno, void *wanted)
{
	return devno == *(dev_t *)wanted;
}

int bc_online_check(const struct bc_mapping *mapping, const struct bc_device *header)
{
	dev_t home =
		header->is_block ? header->devno : bc_mounts_device_of(header->path, header->devno);
	const char *obstacle;

	if (mapping->backend == &bc_backend_fuse)
		obstacle = "is served by FUSE";
	else if (mapping->read_only)
		obstacle = "is open read-only";
	else if (bc_timeouts_set(&mapping->timeouts))
		obstacle = "has a timeout";
	else if (mapping->state != BC_MAPPING_ACTIVE || mapping->suspended)
		obstacle = "is locked or disconnected";
	else if (bc_stack_each_above(mapping->devno, is_device, &home))
		obstacle = "holds its own header file";
	else
		return 0;
	return bc_fail(-EBUSY,
		       "%s %s, and so cannot be re-encrypted while it is open; close it first",
		       mapping->name, obstacle);
}

static void take_options(struct bc_layout *layout, const struct bc_mapping *mapping)
{
	layout->allow_discards = mapping->layout.allow_discards;
	layout->crypt_flags = mapping->layout.crypt_flags;
}

int bc_online_try(const struct bc_mapping *mapping, const struct bc_volume *volume,
		  struct bc_layout *new)
{
	struct bc_hold hold = { 0 };
	struct bc_segments segments;
	struct bc_layout layout;
	int err = bc_volume_describe(volume, &layout);
	bool differs;

	if (err)
		return err;
	take_options(&layout, mapping);
	differs = strcmp(layout.cipher, new->cipher) != 0 || layout.key.size != new->key.size ||
		  layout.sector_size != new->sector_size;
	layout.conversion.second = new;
	segments = bc_layout_segments(&layout);
	segments.list[0].form = BC_FORM_SECOND;
	err = bc_hold_begin(&hold, mapping, &layout, 0);
	/* Nothing is sent to this hold, and udev leaves it alone. */
	if (!err && differs && bc_hold_create(&hold, &segments))
		err = bc_fail(-EOPNOTSUPP,
			      "%s cannot take %s while it is open (%s); close it first",
			      mapping->name, new->cipher, bc_error_message());
	bc_hold_end(&hold);
	layout.conversion.second = NULL;
	bc_layout_clear(&layout);
	return err;
}

static struct bc_segments present_segments(const struct bc_converter *converter)
{
	struct bc_segments segments = bc_converter_segments(converter, &converter->record);

	bc_segments_overlay(&segments, (struct bc_segment){ .start = converter->doubt.offset,
							    .size = converter->doubt.length,
							    .form = BC_FORM_UNUSABLE });
	return segments;
}

/* With a @size of 0 it settles, and otherwise the hold has been prepared for its success. */
static int convert_and_release(struct bc_online *online, uint64_t size)
{
	struct bc_converter *converter = online->converter;
	/* What the user wrote must be as durable as the record that is made from it. */
	int err = bc_device_flush(converter->data);
	struct bc_segments segments;
	struct bc_failure failure;

	if (!err)
		err = size ? bc_converter_advance(converter, size) : bc_converter_settle(converter);
	/* The zone's fate is as unknown as it was, so leave all as we found it. */
	if (err && !size && online->hold.inherited) {
		online->stuck = true;
		return err;
	}
	failure = bc_failure_save(err);
	segments = present_segments(converter);
	err = (failure.err || !size ? bc_hold_prepare(&online->hold, &segments) : 0) ?:
		      bc_dm_release_io(online->hold.name);
	online->stuck = err || converter->doubt.length;
	return bc_failure_restore(&failure) ?: err;
}

/* Meanwhile no signal may stop us, and no log may be written: it could lie in the window. */
static int while_held(struct bc_online *online, uint64_t size)
{
	struct bc_host silent = *bc_host(), *host;
	sigset_t before;
	/* Each time, since libc keeps the last threads' stacks and heaps for the next ones. */
	int err = bc_pin_process(&online->pin);

	if (err)
		return err;
	silent.params.log = NULL;
	host = bc_host_switch(&silent);
	before = bc_signals_hold_all();
	err = bc_dm_hold_io(online->hold.name) ?: convert_and_release(online, size);
	bc_signals_release(&before);
	bc_host_switch(host);
	return err;
}

static int route(struct bc_online *online, struct bc_range window)
{
	int err = bc_hold_route(&online->hold, present_segments(online->converter), window.offset,
				window.length);

	if (!err)
		online->routed = window.length;
	return err;
}

static int settle(struct bc_online *online)
{
	struct bc_converter *converter = online->converter;

	online->routed = online->stuck = online->hold.inherited;
	if (online->hold.inherited)
		return while_held(online, 0);
	/* A record that failed to reach some band has a zone, which was not touched. */
	if (converter->record.zone.length)
		return route(online, converter->record.zone) ?: while_held(online, 0);
	return bc_converter_settle(converter);
}

int bc_online_begin(struct bc_online **result, const struct bc_mapping *mapping,
		    struct bc_converter *converter)
{
	struct bc_online *online = *result = calloc(1, sizeof(*online));
	const struct bc_segments segments = present_segments(converter);
	int err;

	if (!online)
		return bc_fail_memory();
	online->converter = converter;
	online->data = converter->data;
	take_options(&converter->layout, mapping);
	err = bc_hold_begin(&online->hold, mapping, &converter->layout,
			    bc_converter_done(converter));
	/* Not the file under a loop device, whose cache would not follow the loop's direct I/O. */
	if (!err)
		err = bc_device_open_number(&online->lower, online->hold.forms.device,
					    converter->data->path, BC_DEVICE_WRITE);
	if (err)
		return err;
	converter->data = online->lower;
	err = bc_converter_reserve(converter) ?: bc_pin_process(&online->pin);
	return err ?: bc_hold_create(&online->hold, &segments) ?: settle(online);
}

/* Not all of the volume: if that zone failed, no table would be left that names its device. */
static uint64_t window_size(const struct bc_converter *converter, uint64_t size)
{
	uint64_t most = ROUND_DOWN(converter->layout.size - 1, WINDOW_UNIT);

	return MIN(most ? MIN(size, most) : size, bc_converter_left(converter));
}

int bc_online_advance(struct bc_online *online, uint64_t size)
{
	struct bc_converter *converter = online->converter;
	struct bc_range window = { converter->record.done_end, window_size(converter, size) };
	struct bc_record after = { .done_end = window.offset + window.length };
	const struct bc_segments segments = bc_converter_segments(converter, &after);

	/* A table is loaded beforehand, since that may need a module, or much memory. */
	return route(online, window)				 ?:
		       bc_hold_prepare(&online->hold, &segments) ?:
		       while_held(online, ROUND_UP(window.length, WINDOW_UNIT));
}

int bc_online_end(struct bc_online *online, int err)
{
	struct bc_failure failure = bc_failure_save(err);

	if (!online)
		return err;
	err = online->routed && !online->stuck ? route(online, (struct bc_range){ 0 }) : 0;
	bc_unpin_process(&online->pin);
	if (failure.err && online->stuck)
		bc_warn("I/O to a part of %s fails or waits until {bcs_reencrypt()} is run again, or it "
			"is closed and opened",
			online->hold.mapping->name);
	bc_device_close(online->lower);
	bc_hold_end(&online->hold);
	online->converter->data = online->data;
	free(online);
	return bc_failure_restore(&failure) ?: err;
}
