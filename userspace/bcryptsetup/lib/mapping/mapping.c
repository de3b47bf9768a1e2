// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mapping/mapping.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/free_space.h"
#include "lib/mapping/backends.h"
#include "lib/mapping/page_cache.h"
#include "lib/mapping/swap_and_root.h"
#include "lib/mapping/mounted.h"

static int check_request(const struct bc_open_request *request)
{
	const struct bc_layout *layout = request->layout;
	uint64_t span = layout->integrity.algorithm[0] ? layout->integrity.area_size : layout->size;
	const struct bc_device *device = request->device;

	if (layout->delegate.what[0] && request->backend && strcmp(request->backend, "crypt") != 0)
		return bc_fail(-EPROTONOSUPPORT,
			       "%s is %s, which the %s back end cannot map; leave out {backend}",
			       device->path, layout->delegate.what, request->backend);
	if (layout->delegate.what[0] && layout->integrity.algorithm[0] && layout->allow_discards)
		return bc_fail(-EINVAL, "%s is %s, which takes no discards; open it without them",
			       device->path, layout->delegate.what);
	if ((!layout->size && !layout->delegate.what[0]) || layout->offset > device->size ||
	    span > device->size - layout->offset)
		return bc_fail(-ENODEV,
			       "%s is too small: the volume needs %" PRIu64
			       " bytes, and it has %" PRIu64,
			       device->path, layout->offset + MAX(span, layout->sector_size),
			       device->size);
	if (layout->conversion.segments.count && bc_timeouts_set(&request->timeouts))
		return bc_fail_as(
			BCS_CONVERTING,
			"%s is %s, and takes no {key_timeout} or {idle_timeout} until that is finished",
			device->path, bc_operation_words(layout->conversion.operation)->state);
	if (!request->read_only && !device->writable)
		return bc_fail(-EROFS, "%s cannot be written; give {BCS_READ_ONLY}", device->path);
	return bc_mapping_check_name(request->name);
}

/* Append the last message to @reasons, unless that says it already. */
static void add_reason(char *reasons, size_t size)
{
	size_t used = strlen(reasons);

	if (!strstr(reasons, bc_error_message()))
		bc_text_format(reasons + used, size - used, "%s%s", used ? "; " : "",
			       bc_error_message());
}

static int settle_in(const struct bc_backend *backend, const struct bc_open_request *request,
		     struct bc_mapping *mapping)
{
	int err = bc_backend_find(backend, request->name, mapping);

	if (err)
		return err == -ENODEV ? bc_fail(err, "%s was closed at once", request->name) : err;
	if (!request->read_only)
		bc_room_warn_of_holes(request->device);
	if (bc_timeouts_hold(&request->timeouts))
		bc_cache_limit_device(mapping->devno, true);
	return 0;
}

void bc_mapping_tidy(void)
{
	for (const struct bc_backend *const *backend = bc_backends; *backend; backend++)
		if ((*backend)->tidy)
			(*backend)->tidy();
}

int bc_mapping_open(const struct bc_open_request *request, struct bc_mapping *mapping)
{
	const char *only = request->layout->delegate.what[0] ? "crypt" : request->backend;
	char reasons[BC_MESSAGE_MAX] = "";
	bool needs_root = false;
	int err = check_request(request);

	if (err)
		return err;
	/* A loop device or a server would keep the lock for as long as the volume is open. */
	bc_device_unlock(request->device);

	for (const struct bc_backend *const *backend = bc_backends; *backend; backend++) {
		if (only && strcmp(only, (*backend)->name) != 0)
			continue;
		bc_debug("trying the %s back end for %s", (*backend)->name, request->name);
		err = (*backend)->open(request);
		if (err == -EOPNOTSUPP) {
			bc_debug("the %s back end declines: %s", (*backend)->name,
				 bc_error_message());
			needs_root |= geteuid() != 0 && *backend != &bc_backend_fuse;
			add_reason(reasons, sizeof(reasons));
			continue;
		}
		if (err)
			return err;
		err = settle_in(*backend, request, mapping);
		if (!err && reasons[0])
			bc_warn("using the %s back end%s%s: %s", (*backend)->name,
				mapping->module ? ", served by " : "", mapping->module ?: "",
				reasons);
		return err;
	}
	return bc_fail(needs_root ? -EPERM : -EOPNOTSUPP, "cannot open %s: %s",
		       request->device->path,
		       reasons[0] ? reasons : "this build lacks that back end");
}

int bc_mapping_reach(const struct bc_mapping *mapping, enum bc_device_access access,
		     struct bc_device **device)
{
	if (mapping->device_devno && !mapping->device_inode)
		return bc_device_open_number(device, mapping->device_devno, mapping->device,
					     access);
	return mapping->backend->reach(mapping, access, device);
}

int bc_mapping_reach_by_path(const struct bc_mapping *mapping, enum bc_device_access access,
			     struct bc_device **device)
{
	int err = bc_device_open(device, mapping->device, access);

	if (err ? err != -ENODEV :
		  (*device)->devno == mapping->device_devno &&
			    (*device)->inode == mapping->device_inode)
		return err;
	bc_device_close(*device);
	*device = NULL;
	return bc_fail(
		-ESTALE,
		"the file of %s is no longer at %s; it was moved, deleted or hidden by a "
		"mount, so bring it back first, or if it is deleted, copy the data out before you close it",
		mapping->name, mapping->device);
}

int bc_backend_fail_busy(const struct bc_mapping *mapping, const char *holder)
{
	if (mapping->state == BC_MAPPING_DISCONNECTED)
		return bc_fail(-EBUSY,
			       "%s is %s; its device or its server is gone, so run "
			       "{bcs_close(%s, BCS_FORCE)}",
			       mapping->name, holder, mapping->name);
	return bc_fail(-EBUSY, "%s is %s; release it first, or run {bcs_close(%s, BCS_DEFERRED)}",
		       mapping->name, holder, mapping->name);
}

int bc_backend_fail_delegated(const struct bc_mapping *mapping)
{
	return bc_fail(
		-EPROTONOSUPPORT,
		"%s is %s, which cannot be suspended, resumed or resized; to wipe its key, close it",
		mapping->name, mapping->layout.delegate.what);
}

int bc_mapping_check_unconverted(const struct bc_mapping *mapping)
{
	const struct bc_operation_words *words =
		bc_operation_words(mapping->layout.conversion.operation);

	if (!mapping->layout.conversion.operation)
		return 0;
	return bc_fail_as(BCS_CONVERTING, "%s is %s; finish that first, with %s, or close it",
			  mapping->name, words->state, bc_words_of(words->call));
}

int bc_mapping_close(const struct bc_mapping *mapping, enum bc_close_mode mode)
{
	char directory[PATH_MAX];
	int err = mode == BC_CLOSE_FORCED ? bc_hazard_check_cut(mapping) : 0;

	if (!err && mode == BC_CLOSE_FORCED && bc_mount_find(mapping, directory) &&
	    bc_mount_check_uncovered(mapping, directory))
		bc_warn("%s stays mounted at %s, under another file system; unmount both later",
			mapping->name, directory);
	if (err)
		return err;
	bc_debug("closing %s on the %s back end", mapping->name, mapping->backend->name);
	return mapping->backend->close(mapping, mode);
}

int bc_mapping_abandon(const struct bc_mapping *mapping, int err)
{
	struct bc_failure failure = bc_failure_save(err);
	struct bc_mapping now = *mapping;

	/* Its name may be another volume's by now. If not, nothing of the system's stands on it. */
	err = bc_mapping_refresh(&now);
	if (err ? err != -ENODEV : now.backend->close(&now, BC_CLOSE_FORCED))
		bc_warn("%s", bc_error_message());
	return bc_failure_restore(&failure);
}

int bc_mapping_resize(const struct bc_mapping *mapping, const struct bc_layout *layout)
{
	struct bc_mapping now = *mapping;
	/* A prompt has come between, and may have taken a long time. */
	int err = bc_mapping_refresh(&now) ?: bc_mapping_check_unconverted(&now);

	if (err)
		return err;
	if (now.layout.size != mapping->layout.size)
		return bc_fail(-EBUSY, "%s was resized meanwhile; look at it again", mapping->name);
	if (now.state != BC_MAPPING_ACTIVE || now.suspended)
		return bc_fail(-EBUSY, "%s is locked or disconnected; resume or close it first",
			       mapping->name);
	if (mapping->layout.integrity.algorithm[0])
		return bc_fail(-EOPNOTSUPP, "%s has integrity, and such a volume cannot be resized",
			       mapping->name);
	return mapping->backend->resize(&now, layout);
}
