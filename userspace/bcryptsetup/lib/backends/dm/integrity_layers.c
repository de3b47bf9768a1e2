// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/dm/integrity_layers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "lib/device/mapper_names.h"
#include "lib/device/sysfs.h"
#include "lib/backends/dm/devmapper.h"
#include "lib/backends/dm/table_line.h"

#define AREA_PREFIX "bcrypt-area-"
#define TAGS_PREFIX "bcrypt-tags-"
#define REMOVAL_POLLS 500
#define REMOVAL_POLL_US 10000

struct layer {
	char name[40], path[64];
};

static int name_layer(struct layer *layer, const char *prefix)
{
	uint32_t random;
	int err = bc_random(&random, sizeof(random));

	if (err)
		return err;
	bc_text_format(layer->name, sizeof(layer->name), "%s%08x", prefix, random);
	bc_text_format(layer->path, sizeof(layer->path), "/dev/mapper/%s", layer->name);
	return 0;
}

static int create_area(struct layer *area, const struct bc_layout *layout, dev_t lower,
		       bool read_only)
{
	char line[64], uuid[129];
	int err = name_layer(area, AREA_PREFIX) ?:
						  bc_dm_uuid_format(uuid, sizeof(uuid),
								    &(struct bc_layout){ .type = "area" });

	bc_text_format(line, sizeof(line), "%u:%u %" PRIu64, major(lower), minor(lower),
		       layout->offset / BC_SECTOR);
	return err   ?:
		       bc_dm_create(area->name, uuid,
				    &(struct bc_dm_table){ "linear",
							   layout->integrity.area_size / BC_SECTOR,
							   line, read_only, NULL },
				    true);
}

static int hold(struct bc_layers *layers, const struct layer *tags, bool read_only)
{
	struct stat st;
	off_t size;

	layers->fd = open(tags->path, (read_only ? O_RDONLY : O_RDWR) | O_DIRECT | O_CLOEXEC);
	size = layers->fd < 0 ? -1 : lseek(layers->fd, 0, SEEK_END);
	if (size < 0 || fstat(layers->fd, &st))
		return bc_fail_errno("cannot open %s", tags->path);
	layers->devno = st.st_rdev;
	/* Whole blocks, which any file system and enclosure can use. */
	layers->size = ROUND_DOWN(size, BC_LAYERS_BLOCK);
	return 0;
}

static int create(struct bc_layers *layers, const struct bc_layout *layout, dev_t lower,
		  enum bc_integrity_use use)
{
	struct layer area, tags;
	int err;

	*layers = (struct bc_layers){ .fd = -1 };
	err = name_layer(&tags, TAGS_PREFIX) ?:
		      create_area(&area, layout, lower, use == BC_INTEGRITY_TO_READ);
	if (err)
		return err;
	err = bc_integrity_target_create(tags.name, area.path, layout, use);
	if (!err) {
		err = hold(layers, &tags, use == BC_INTEGRITY_TO_READ);
		err = bc_dm_remove(tags.name, BC_DM_LATER) ?: err;
	}
	err = bc_dm_remove(area.name, BC_DM_LATER) ?: err;
	if (err)
		bc_layers_release(layers);
	return err;
}

/* Until both layers are marked for removal, nothing would clear them away after us. */
int bc_layers_create(struct bc_layers *layers, const struct bc_layout *layout, dev_t lower,
		     enum bc_integrity_use use)
{
	sigset_t mask = bc_signals_hold();
	int err = create(layers, layout, lower, use);

	bc_signals_release(&mask);
	return err;
}

static bool any_device(dev_t devno, void *found)
{
	*(dev_t *)found = devno;
	return true;
}

static bool is_layer(dev_t devno, const char *prefix, char *name, size_t size)
{
	return bc_sysfs_text(devno, "dm/name", name, size) && bc_text_after(name, prefix);
}

struct bc_area bc_layers_area_from(dev_t top)
{
	struct bc_area area = { 0 };
	char name[128];

	if (is_layer(top, TAGS_PREFIX, name, sizeof(name)))
		bc_sysfs_find(top, "slaves", any_device, &area.devno);
	while (is_layer(top, BC_INNER_PREFIX, name, sizeof(name))) {
		area.devno = top;
		if (!bc_sysfs_find(area.devno, "slaves", any_device, &top))
			break;
	}
	if (area.devno)
		bc_sysfs_number(area.devno, "diskseq", &area.diskseq);
	return area;
}

struct bc_area bc_layers_area_under(dev_t mapping)
{
	dev_t top = 0;

	bc_sysfs_find(mapping, "slaves", any_device, &top);
	return bc_layers_area_from(top);
}

static bool exists(struct bc_area area)
{
	uint64_t diskseq;

	return bc_sysfs_number(area.devno, "diskseq", &diskseq) && diskseq == area.diskseq;
}

void bc_layers_await_removal(struct bc_area area)
{
	for (int i = 0; i < REMOVAL_POLLS && exists(area); i++)
		usleep(REMOVAL_POLL_US);
}

void bc_layers_release(struct bc_layers *layers)
{
	struct bc_area leaving = { 0 };
	dev_t top;

	if (layers->fd < 0)
		return;
	if (!bc_sysfs_find(layers->devno, "holders", any_device, &top))
		leaving = bc_layers_area_from(layers->devno);
	close(layers->fd);
	layers->fd = -1;
	bc_layers_await_removal(leaving);
}

dev_t bc_layers_look_through(dev_t devno, struct bc_layout *layout)
{
	struct bc_dm_device linear;
	char name[128], *offset;
	dev_t lower;

	if (!is_layer(bc_layers_area_from(devno).devno, AREA_PREFIX, name, sizeof(name)) ||
	    bc_dm_get_table(name, &linear))
		return devno;
	offset = linear.line;
	if (!bc_parse_devno(strsep(&offset, " "), &lower) || !offset ||
	    bc_parse_size(offset, &layout->offset))
		return devno;
	bc_text_copy(layout->integrity.algorithm, sizeof(layout->integrity.algorithm),
		     BC_INTEGRITY_ALGORITHM);
	layout->integrity.area_size = linear.sectors * BC_SECTOR;
	return lower;
}
