// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mapping/mapping.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/device/holder.h"
#include "lib/device/stack.h"
#include "lib/mapping/backends.h"

/* What udev takes in a device's name without escaping it. */
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789#+-.:=@_"

struct listing {
	const struct bc_backend *backend;
	int (*visit)(const struct bc_mapping *mapping, void *context);
	void *context;
};

struct search {
	bool (*matches)(const struct bc_mapping *mapping, const void *wanted);
	const void *wanted;
	struct bc_mapping *found;
};

static bool is_name(const char *name)
{
	return name[0] && name[0] != '.' && name[0] != '-' && strlen(name) < BC_NAME_MAX &&
	       !name[strspn(name, NAME_CHARACTERS)] && strcmp(name, "control") != 0;
}

static int find_in(const struct bc_backend *backend, const char *name, struct bc_mapping *mapping)
{
	*mapping = (struct bc_mapping){ .backend = backend };
	return bc_text_copy(mapping->name, sizeof(mapping->name), name) ?
		       backend->find(name, mapping) :
		       -ENODEV;
}

static int find_by_name(const char *name, struct bc_mapping *mapping)
{
	int err = -ENODEV;

	for (size_t i = 0; err == -ENODEV && is_name(name) && bc_backends[i]; i++)
		err = find_in(bc_backends[i], name, mapping);
	return err;
}

int bc_mapping_check_spelling(const char *name)
{
	if (!is_name(name))
		return bc_fail(
			-EINVAL,
			"\"%s\" cannot name a volume; use up to %d letters, digits and #+-.:=@_",
			name, BC_NAME_MAX - 1);
	return 0;
}

int bc_mapping_check_name(const char *name)
{
	struct bc_mapping mapping;
	char path[PATH_MAX];

	if (bc_mapping_check_spelling(name))
		return -EINVAL;
	if (!find_by_name(name, &mapping))
		return bc_fail(-EBUSY, "the name %s is in use for %s; close that or choose another",
			       name, mapping.device);
	bc_text_format(path, sizeof(path), "/dev/mapper/%s", name);
	if (geteuid() == 0 && !access(path, F_OK))
		return bc_fail(-EBUSY, "the name %s is in use: %s exists; choose another", name,
			       path);
	return 0;
}

static int check_request(const struct bc_open_request *request)
{
	const struct bc_layout *layout = request->layout;
	uint64_t span = layout->integrity.algorithm[0] ? layout->integrity.area_size : layout->size;
	const struct bc_device *device = request->device;

	if (!layout->size || layout->offset > device->size || span > device->size - layout->offset)
		return bc_fail(-ENODEV,
			       "%s is too small: the volume needs %" PRIu64
			       " bytes, and it has %" PRIu64,
			       device->path, layout->offset + MAX(span, layout->sector_size),
			       device->size);
	if (!request->read_only && !device->writable)
		return bc_fail(-EROFS, "%s cannot be written; give --readonly", device->path);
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

int bc_mapping_open(const struct bc_open_request *request, struct bc_mapping *mapping)
{
	char reasons[BC_MESSAGE_MAX] = "";
	int err = check_request(request);

	if (err)
		return err;
	/* A loop device or a server would keep the lock for as long as the volume is open. */
	bc_device_unlock(request->device);

	for (const struct bc_backend *const *backend = bc_backends; *backend; backend++) {
		if (request->backend && strcmp(request->backend, (*backend)->name) != 0)
			continue;
		err = (*backend)->open(request);
		if (err == -EOPNOTSUPP) {
			add_reason(reasons, sizeof(reasons));
			continue;
		}
		if (err)
			return err;
		if (reasons[0])
			bc_warn("using the %s back end: %s", (*backend)->name, reasons);
		err = find_in(*backend, request->name, mapping);
		return err == -ENODEV ? bc_fail(err, "%s was closed at once", request->name) : err;
	}
	return bc_fail(geteuid() && strstr(reasons, "root") ? -EPERM : -EOPNOTSUPP,
		       "cannot open %s: %s", request->device->path,
		       reasons[0] ? reasons : "this build lacks that back end");
}

static int visit_name(const char *name, void *context)
{
	const struct listing *listing = context;
	struct bc_mapping mapping;
	int err = find_in(listing->backend, name, &mapping);

	if (err)
		return err == -ENODEV ? 0 : err;
	return listing->visit(&mapping, listing->context);
}

int bc_mapping_each(int (*visit)(const struct bc_mapping *mapping, void *context), void *context)
{
	int result = 0;

	for (size_t i = 0; !result && bc_backends[i]; i++)
		result = bc_backends[i]->names(visit_name,
					       &(struct listing){ bc_backends[i], visit, context });
	return result;
}

static int take_match(const struct bc_mapping *mapping, void *context)
{
	struct search *search = context;

	if (!search->matches(mapping, search->wanted))
		return 0;
	*search->found = *mapping;
	return 1;
}

static int find_match(bool (*matches)(const struct bc_mapping *mapping, const void *wanted),
		      const void *wanted, struct bc_mapping *mapping)
{
	int result = bc_mapping_each(take_match, &(struct search){ matches, wanted, mapping });

	return result > 0 ? 0 : result ? result : -ENODEV;
}

static bool has_uuid(const struct bc_mapping *mapping, const void *uuid)
{
	return mapping->layout.uuid[0] && !strcasecmp(mapping->layout.uuid, uuid);
}

static bool has_path(const struct bc_mapping *mapping, const void *path)
{
	return !strcmp(mapping->path, path);
}

static bool has_cleartext_at(const struct bc_mapping *mapping, const void *wanted)
{
	const struct stat *st = wanted;

	return S_ISBLK(st->st_mode) && mapping->devno == st->st_rdev;
}

static bool has_data_on(const struct bc_mapping *mapping, const void *wanted)
{
	const struct bc_device *device = wanted;

	return (mapping->device_devno == device->devno && mapping->device_inode == device->inode) ||
	       (device->is_block && mapping->loop == device->devno);
}

int bc_mapping_find_on(const struct bc_device *device, struct bc_mapping *mapping)
{
	int err = find_match(has_data_on, device, mapping);

	return err == -ENODEV ? bc_fail(err, "%s is not open", device->path) : err;
}

static int find_by_path(const char *path, struct bc_mapping *mapping)
{
	int err = find_match(has_path, path, mapping);
	struct bc_device device;
	struct stat st;

	if (err != -ENODEV || stat(path, &st))
		return err;
	err = find_match(has_cleartext_at, &st, mapping);
	if (err != -ENODEV)
		return err;
	device = (struct bc_device){
		.is_block = S_ISBLK(st.st_mode),
		.devno = S_ISBLK(st.st_mode) ? st.st_rdev : st.st_dev,
		.inode = S_ISBLK(st.st_mode) ? 0 : st.st_ino,
	};
	return find_match(has_data_on, &device, mapping);
}

int bc_mapping_find(const char *name, struct bc_mapping *mapping)
{
	const char *uuid = bc_text_after(name, "UUID=");
	const char *bare_name = bc_text_after(name, "/dev/mapper/") ?: name;
	int err = find_by_name(bare_name, mapping);
	char path[PATH_MAX];

	if (err == -ENODEV)
		err = uuid ? find_match(has_uuid, uuid, mapping) : find_by_path(name, mapping);
	bc_text_format(path, sizeof(path), "/dev/mapper/%s", bare_name);
	if (err == -ENODEV && geteuid() != 0 && is_name(bare_name) && !access(path, F_OK))
		return bc_fail(-EPERM, "%s belongs to root; run as root", path);
	if (err == -ENODEV)
		return bc_fail(err, "%s is not open%s; `bcryptsetup list` shows what is", name,
			       geteuid() ? ", unless by another user" : "");
	return err;
}

int bc_mapping_close(const struct bc_mapping *mapping, enum bc_close_mode mode)
{
	/* Without its device, whatever is on it is lost already. */
	if (mode == BC_CLOSE_FORCED && mapping->devno &&
	    mapping->state != BC_MAPPING_DISCONNECTED &&
	    (bc_stack_above(mapping->devno, bc_holder_is_swap) ||
	     bc_stack_above(mapping->devno, bc_holder_is_root)))
		return bc_fail(
			-EBUSY,
			"%s holds active swap or the root file system, which --force would crash; release it first",
			mapping->name);
	return mapping->backend->close(mapping, mode);
}

int bc_mapping_abandon(const struct bc_mapping *mapping, int err)
{
	char message[BC_MESSAGE_MAX];

	bc_text_copy(message, sizeof(message), bc_error_message());
	if (bc_mapping_close(mapping, BC_CLOSE_FORCED))
		bc_warn("%s", bc_error_message());
	return bc_fail(err, "%s", message);
}

int bc_mapping_resize(const struct bc_mapping *mapping, const struct bc_layout *layout)
{
	struct bc_mapping now;
	/* A prompt has come between, and may have taken a long time. */
	int err = find_in(mapping->backend, mapping->name, &now);

	if (err == -ENODEV || (!err && strcmp(now.instance, mapping->instance) != 0))
		return bc_fail(-ENODEV, "%s was closed meanwhile; try again", mapping->name);
	if (err)
		return err;
	if (now.state != BC_MAPPING_ACTIVE || now.suspended)
		return bc_fail(-EBUSY, "%s is locked or disconnected; resume or close it first",
			       mapping->name);
	if (mapping->layout.integrity.algorithm[0])
		return bc_fail(-EOPNOTSUPP, "%s has integrity, and such a volume cannot be resized",
			       mapping->name);
	return mapping->backend->resize(&now, layout);
}
