// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/dm/hold.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "lib/device/mapper_names.h"
#include "lib/device/sysfs.h"
#include "lib/mapping/backends.h"

#define REMOVAL_POLLS 200
#define REMOVAL_POLL_US 5000

static struct bc_short_text name_for(const struct bc_mapping *mapping)
{
	struct bc_short_text name;

	bc_text_format(name.text, sizeof(name.text), BC_INNER_PREFIX "hold-%u",
		       minor(mapping->devno));
	return name;
}

static bool has_window(const struct bc_dm_device *dm)
{
	for (unsigned int i = 0; i < dm->part_count; i++)
		if (!strcmp(dm->parts[i].target, "linear"))
			return true;
	return false;
}

int bc_hold_look_through(const struct bc_mapping *mapping, struct bc_dm_device *dm)
{
	int err;

	/* Those two have plain segments of their own. */
	if (mapping->layout.conversion.operation == BC_ENCRYPT ||
	    mapping->layout.conversion.operation == BC_DECRYPT || !has_window(dm))
		return 0;
	err = bc_dm_get_table(name_for(mapping).text, dm);
	/* The re-encryption has just stopped. */
	return err == -ENODEV ? bc_dm_get_table(mapping->name, dm) : err;
}

bool bc_hold_is_holding(const struct bc_mapping *mapping)
{
	struct bc_dm_device status;

	return mapping->layout.conversion.operation == BC_REENCRYPT &&
	       !bc_dm_get_status(name_for(mapping).text, &status) && status.suspended;
}

int bc_hold_fail_io(const struct bc_mapping *mapping, const struct bc_dm_table *error_table)
{
	return bc_hold_is_holding(mapping) ?
		       bc_dm_reload(name_for(mapping).text, error_table, false, true) :
		       0;
}

void bc_hold_await_removal(const struct bc_mapping *mapping)
{
	const struct bc_short_text name = name_for(mapping);
	struct bc_failure failure = bc_failure_save(-EIO);
	struct bc_dm_device status;

	/* The kernel forgets the name first, and only then frees the disk and the device's number. */
	for (int i = 0; i < REMOVAL_POLLS &&
			(!bc_dm_get_status(name.text, &status) || bc_mapper_is_taken(name.text));
	     i++)
		usleep(REMOVAL_POLL_US);
	bc_mapper_tidy(name.text);
	bc_failure_restore(&failure);
}

/* An inherited hold that is still suspended has its window in the old form, whatever was done since. */
static bool part_agrees(struct bc_hold *hold, const struct bc_dm_part *part, uint64_t done,
			bool lagging)
{
	struct bc_mapping found = { 0 };
	struct bc_dm_source source;

	if (!bc_dm_part_parse(part, &found, &source))
		return hold->inherited && !strcmp(part->target, "error");
	hold->forms.device = source.device;
	if (found.layout.offset != hold->forms.layout->offset)
		return false;
	if (!strcmp(source.key, hold->forms.keys[BC_FORM_MAIN].reference))
		return lagging || part->start * BC_SECTOR >= done;
	return !strcmp(source.key, hold->forms.keys[BC_FORM_SECOND].reference) &&
	       (part->start + part->sectors) * BC_SECTOR <= done;
}

static int check_table(struct bc_hold *hold, struct bc_dm_device *dm, uint64_t done)
{
	const struct bc_mapping *mapping = hold->mapping;
	int err = bc_dm_get_table(mapping->name, dm);
	bool agrees;

	hold->inherited = !err && has_window(dm);
	if (hold->inherited)
		err = bc_dm_get_table(hold->name, dm);
	if (err)
		return err;
	agrees = dm->sectors * BC_SECTOR == hold->forms.layout->size;
	for (unsigned int i = 0; agrees && i < dm->part_count; i++)
		agrees = part_agrees(hold, &dm->parts[i], done, hold->inherited && dm->suspended);
	if (agrees && hold->forms.device)
		return 0;
	return bc_fail(
		-EBUSY,
		"%s is not open as this header describes it; check {header}, or close it first",
		mapping->name);
}

int bc_hold_begin(struct bc_hold *hold, const struct bc_mapping *mapping,
		  const struct bc_layout *layout, uint64_t done)
{
	struct bc_dm_device *dm = bc_secret_alloc(sizeof(*dm));
	struct bc_mapping now = *mapping;
	int err;

	*hold = (struct bc_hold){
		.mapping = mapping,
		.fd = -1,
		.mapping_fd = bc_sysfs_open(mapping->devno, O_RDONLY),
		.forms = { .target = mapping->backend->name, .layout = layout },
	};
	err = hold->mapping_fd < 0 ? bc_fail_errno("cannot open %s", mapping->path) :
				     bc_mapping_refresh(&now);
	bc_text_copy(hold->name, sizeof(hold->name), name_for(mapping).text);
	hold->table = malloc(sizeof(*hold->table));
	if (!err && (!dm || !hold->table))
		err = bc_fail_memory();
	if (!err)
		err = bc_dm_forms_lend_keys(&hold->forms) ?: check_table(hold, dm, done);
	bc_secret_free(dm);
	return err;
}

/* Until it is open, anyone may tidy it away, and its number may then be another device's. */
static int keep_open(struct bc_hold *hold)
{
	struct bc_dm_device before, after;
	int err = bc_dm_get_status(hold->name, &before);

	if (err)
		return err;
	hold->forms.elsewhere = before.devno;
	hold->fd = bc_sysfs_open(before.devno, O_RDONLY);
	if (hold->fd < 0)
		return bc_fail_errno("cannot open %s", hold->name);
	err = bc_dm_get_status(hold->name, &after);
	if (!err && strcmp(before.uuid, after.uuid) != 0)
		return bc_fail(-EBUSY, "%s has just been replaced; try again", hold->name);
	return err;
}

static int create(struct bc_hold *hold, const struct bc_segments *segments)
{
	char uuid[129];
	int err = bc_dm_segment_table(hold->table, &hold->forms, segments) ?:
			  bc_dm_clear(hold->mapping->name);

	/* A process that was killed may have left one that nothing, or only a waiting table, used. */
	bc_mapping_tidy();
	bc_hold_await_removal(hold->mapping);
	if (!err)
		err = bc_dm_uuid_format(uuid, sizeof(uuid),
					&(struct bc_layout){ .type = BC_HOLD_TYPE });
	if (!err)
		err = bc_dm_create(hold->name, uuid, hold->table->targets, true);
	if (err)
		return err;
	err = keep_open(hold);
	return bc_dm_remove(hold->name, BC_DM_LATER) ?: err;
}

int bc_hold_create(struct bc_hold *hold, const struct bc_segments *segments)
{
	sigset_t mask = bc_signals_hold();
	int err = hold->inherited ? keep_open(hold) : create(hold, segments);

	bc_signals_release(&mask);
	return err;
}

/* A new table would bring back the key of a volume that has just been locked, or closed by force. */
static int check_active(const struct bc_mapping *mapping)
{
	struct bc_mapping now = *mapping;
	int err = bc_mapping_refresh(&now);

	if (!err && (now.suspended || now.state != BC_MAPPING_ACTIVE))
		return bc_fail(-EBUSY,
			       "%s was locked or lost its device meanwhile; resume or close it",
			       mapping->name);
	return err;
}

int bc_hold_route(struct bc_hold *hold, struct bc_segments segments, uint64_t start, uint64_t size)
{
	int err = check_active(hold->mapping);

	bc_segments_overlay(&segments,
			    (struct bc_segment){ start, size, start, BC_FORM_PLAIN, true });
	if (!err)
		err = bc_dm_segment_table(hold->table, &hold->forms, &segments);
	/* This waits for the requests that are under way, and leaves the file system unfrozen. */
	return err ?: bc_dm_reload(hold->mapping->name, hold->table->targets, false, false);
}

int bc_hold_prepare(struct bc_hold *hold, const struct bc_segments *segments)
{
	return bc_dm_segment_table(hold->table, &hold->forms, segments) ?:
		       bc_dm_load(hold->name, hold->table->targets);
}

void bc_hold_end(struct bc_hold *hold)
{
	if (!hold->mapping)
		return;
	bc_dm_forms_recall_keys(&hold->forms);
	free(hold->table);
	if (hold->mapping_fd >= 0)
		close(hold->mapping_fd);
	if (hold->fd >= 0) {
		close(hold->fd);
		bc_hold_await_removal(hold->mapping);
	}
	*hold = (struct bc_hold){ 0 };
}
