// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/ops/resize_foreign.h"

#include <string.h>

#include "base/text.h"
#include "lib/device/loop.h"
#include "lib/mapping/flush.h"

int bc_confirm_shrink(const char *name, uint64_t from, uint64_t to, bool is_open)
{
	return bc_confirm(BCS_HAZARD_SHRINK, is_open,
			  "shrinking %s from %s to %s destroys what lies past the new end, so its "
			  "file system must have been shrunk already",
			  name, bc_size_text(from).text, bc_size_text(to).text);
}

static int choose_size(const struct bc_mapping *mapping, struct bc_source *source, uint64_t size)
{
	const struct bc_layout *now = &mapping->layout;
	struct bc_layout *layout = &source->layout;
	const struct bc_device *device = source->data;
	uint64_t room = ROUND_DOWN(device->size - MIN(device->size, now->offset), now->sector_size);
	bool plain = !strcmp(mapping->type, "plain");
	/* LUKS2 can fix the size of its segment, to keep off what lies after it. */
	uint64_t most = plain ? room : MIN(room, layout->size);

	if (!plain && layout->offset != now->offset)
		return bc_fail(-EINVAL, "%s was opened with another header; check {header}",
			       mapping->name);
	if (size % now->sector_size)
		return bc_fail(-EINVAL, "{size} must be a whole number of %u-byte sectors",
			       now->sector_size);
	if (size > most)
		return bc_fail(-ENODEV, "%s has room for %s of cleartext; %s", device->path,
			       bc_size_text(most).text,
			       most < room ? "its LUKS2 header fixes that size" :
					     "enlarge it first");
	if (!size && most < now->size)
		return bc_fail(-ENODEV,
			       "%s has less room than %s takes; enlarge it, or shrink the volume "
			       "with {size}",
			       device->path, mapping->name);
	layout->size = size ?: most;
	return 0;
}

int bc_resize_foreign(struct bc_request *request, const struct bc_mapping *mapping, uint64_t size)
{
	struct bc_source source = { .request = request };
	struct bc_mapping now = *mapping;
	int err = 0;

	if (strcmp(mapping->type, "plain") != 0 && !bc_text_after(mapping->type, "luks"))
		return bc_fail(
			-EOPNOTSUPP,
			"%s is %s%s, and only our own, LUKS and plain volumes can be resized",
			mapping->name, mapping->type[0] ? "of the type " : "a bare table",
			mapping->type);
	if (mapping->loop)
		err = bc_loop_follow_size(mapping->loop);
	if (!err)
		err = bc_source_unlock_open(&source, mapping) ?:
								choose_size(mapping, &source, size);
	if (!err && source.layout.size < mapping->layout.size) {
		err = bc_confirm_shrink(mapping->name, mapping->layout.size, source.layout.size,
					true);
		if (!err)
			err = bc_mapping_refresh(&now) ?: bc_mapping_flush(&now);
	}
	if (!err)
		err = bc_mapping_resize(mapping, &source.layout);
	bc_source_release(&source);
	return err;
}
