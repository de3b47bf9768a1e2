// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/dm/delegated.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "lib/device/mapper_names.h"
#include "lib/device/sysfs.h"
#include "lib/backends/dm/integrity_layers.h"

/* libcryptsetup would wait for a stuck udev for ever, unless one of our calls has given up on it. */
static int try_udev(const char *name)
{
	return bc_dm_create(name, name, &(struct bc_dm_table){ "error", 1, "", true, NULL }, true) ?:
		       bc_dm_remove(name, BC_DM_NOW);
}

static int create_top(const struct bc_open_request *request, const char *inner)
{
	char uuid[129];

	return bc_dm_uuid_format(uuid, sizeof(uuid), request->layout) ?:
		       bc_dm_create_copy(request->name, uuid, inner);
}

struct sweep {
	const char *inner;
	struct bc_area lowest;
};

static int mark_for_removal(const char *name, void *context)
{
	struct sweep *sweep = context;
	struct bc_dm_device layer;

	if (!bc_text_after(name, sweep->inner) || bc_dm_get_status(name, &layer))
		return 0;
	bc_mapper_disown(layer.devno);
	if (!sweep->lowest.devno)
		sweep->lowest = bc_layers_area_from(layer.devno);
	if (bc_dm_remove(name, BC_DM_LATER))
		bc_warn("%s; run `dmsetup remove %s` once the volume is closed", bc_error_message(),
			name);
	return 0;
}

static int create(const struct bc_open_request *request, const char *path, const char *inner)
{
	const struct bc_layout *layout = request->layout;
	struct sweep sweep = { .inner = inner };
	struct bc_failure failure;
	int err = try_udev(inner);

	if (!err)
		err = layout->delegate.map(layout, path, inner, request->read_only);
	if (err)
		err = bc_fail(err, "%s: %s", request->device->path, bc_error_message());
	else
		err = create_top(request, inner);
	failure = bc_failure_save(err);
	/* The top one goes at once. After a failure, libcryptsetup leaves those of a cascade behind. */
	if (bc_dm_names(mark_for_removal, &sweep))
		bc_warn("%s; `dmsetup ls` shows whether %s is left behind", bc_error_message(),
			inner);
	if (err)
		bc_layers_await_removal(sweep.lowest);
	return bc_failure_restore(&failure);
}

/* Shared while layers are being made, so that they are not taken for orphans. -1 on failure. */
static int lock_layers(int how)
{
	int fd = open(BC_MAPPER "/control", O_RDONLY | O_CLOEXEC);

	if (fd < 0 || !TEMP_FAILURE_RETRY(flock(fd, how)))
		return fd;
	close(fd);
	return -1;
}

static int remove_orphan(const char *name, void *removed)
{
	struct bc_dm_device layer;

	if (bc_text_after(name, BC_INNER_PREFIX) && !bc_dm_get_status(name, &layer) &&
	    !layer.open_count && !bc_dm_remove(name, BC_DM_NOW))
		*(bool *)removed = true;
	return 0;
}

void bc_delegated_tidy(void)
{
	int lock = bc_dm_running() ? lock_layers(LOCK_EX | LOCK_NB) : -1;
	bool removed = true;

	if (lock < 0)
		return;
	/* Each that goes frees the one below it. */
	while (removed) {
		removed = false;
		bc_dm_names(remove_orphan, &removed);
	}
	close(lock);
}

int bc_delegated_create(const struct bc_open_request *request, dev_t lower)
{
	char path[PATH_MAX], inner[40];
	uint64_t random;
	sigset_t mask;
	int lock, err = bc_random(&random, sizeof(random));

	if (err)
		return err;
	/* Without sysfs, the layers could not be found again either. */
	if (!bc_sysfs_node(lower, path, sizeof(path)))
		return bc_fail(-EIO, "%s is %s, which needs /sys and /dev; mount those",
			       request->device->path, request->layout->delegate.what);
	bc_text_format(inner, sizeof(inner), BC_INNER_PREFIX "%016jx", (uintmax_t)random);
	bc_debug("libcryptsetup maps %s as %s", path, inner);
	lock = lock_layers(LOCK_SH);
	/* Until the layers are marked for removal, they would outlive us with their keys. */
	mask = bc_signals_hold();
	err = create(request, path, inner);
	bc_signals_release(&mask);
	if (lock >= 0)
		close(lock);
	return err;
}

/* The line of dm-integrity starts with a device and an offset. */
static bool parse_place(char *line, dev_t *device, uint64_t *offset)
{
	return bc_parse_devno(strsep(&line, " "), device) && line &&
	       !bc_parse_size(strsep(&line, " "), offset);
}

/* In cryptsetup's spelling, a cascade is its ciphers from the top down, and then their mode. */
static void add_to_cascade(struct bc_layout *layout, const struct bc_layout *layer)
{
	const char *mode = strchr(layer->cipher, '-') ?: "";
	size_t used = strlen(layout->cipher), kept = used - MIN(used, strlen(mode));

	bc_text_format(layout->cipher + kept, sizeof(layout->cipher) - kept, "%s%s",
		       kept ? "-" : "", layer->cipher);
	layout->key.size += layer->key.size;
}

static int read_crypt(struct bc_dm_device *dm, const char *name, struct bc_mapping *mapping,
		      dev_t *below)
{
	struct bc_layout *layout = &mapping->layout;
	struct bc_mapping layer = { 0 };
	struct bc_dm_source source;

	if (!bc_dm_line_parse(dm->line, &layer, &source))
		return -ENODEV;
	*below = source.device;
	/* BitLocker's many segments lie where their cleartext does. */
	layout->offset = dm->several ? 0 : layer.layout.offset;
	layout->sector_size = layer.layout.sector_size;
	layout->allow_discards = layer.layout.allow_discards;
	layout->integrity = layer.layout.integrity;
	add_to_cascade(layout, &layer.layout);
	if (mapping->module)
		return 0;
	if (bc_dm_get_status(name, dm))
		return -ENODEV;
	bc_dm_status_parse(dm->line, mapping);
	/* They would be those of one segment. */
	mapping->has_counters &= !dm->several;
	return 0;
}

int bc_delegated_read(struct bc_dm_device *dm, struct bc_mapping *mapping, dev_t *lower)
{
	struct bc_layout *layout = &mapping->layout;
	char name[BC_NAME_MAX];
	int err = strcmp(dm->target, "crypt") ? -ENODEV :
						read_crypt(dm, mapping->name, mapping, lower);

	while (!err && bc_sysfs_text(*lower, "dm/name", name, sizeof(name)) &&
	       bc_text_after(name, BC_INNER_PREFIX)) {
		err = bc_dm_get_table(name, dm);
		if (!err && !strcmp(dm->target, "crypt"))
			err = read_crypt(dm, name, mapping, lower);
		else if (!err && !parse_place(dm->line, lower, &layout->offset))
			err = -ENODEV;
	}
	if (err)
		return err;
	bc_text_format(layout->delegate.what, sizeof(layout->delegate.what), "a %s volume with %s",
		       mapping->type,
		       layout->integrity.algorithm[0] ? "integrity" : layout->cipher);
	return 0;
}
