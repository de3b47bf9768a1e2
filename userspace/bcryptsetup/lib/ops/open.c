// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/ops/open.h"

#include <string.h>

#include "base/text.h"
#include "lib/cipher/crypt_flags.h"
#include "lib/mapping/backends.h"
#include "lib/mapping/content.h"
#include "lib/mapping/sleep_mark.h"
#include "lib/mapping/swap_and_root.h"
#include "lib/mount/mount.h"
#include "lib/ops/lock_on_sleep.h"
#include "lib/ops/watch.h"

#define COPIES_MAX 99
#define TIMEOUT_MAX (366 * 86400ull)
#define OPEN_FLAGS \
	(BCS_FORCE | BCS_READ_ONLY | BCS_ALLOW_DISCARDS | BCS_PERSISTENT | BCS_LOCK_ON_SLEEP)

int bc_open_check_tuning(uint32_t tuning)
{
	if (tuning >> ARRAY_SIZE(bc_crypt_flags))
		return bc_fail(-EINVAL, "{tuning} has a bit that this release does not know");
	return 0;
}

static int take_params(struct bcs_open_params *params, const struct bcs_open_params *theirs)
{
	int err = bc_params_take(params, theirs) ?: bc_open_check_tuning(params->tuning);

	if (err)
		return err;
	if (params->backend && !bc_text_is_choice("bcrypt|crypt|fuse", params->backend))
		return bc_fail(-EINVAL, "{backend} takes bcrypt, crypt or fuse, not \"%s\"",
			       params->backend);
	if (MAX(params->key_timeout, MAX(params->idle_timeout, params->max_sleep)) > TIMEOUT_MAX)
		return bc_fail(-EINVAL, "a timeout can be 366 days at most");
	if (!params->key_timeout && !params->idle_timeout &&
	    (params->fail_on_timeout || params->max_sleep || params->timeout_hook))
		return bc_fail(-EINVAL, "{fail_on_timeout}, {max_sleep} and {timeout_hook} need "
					"{key_timeout} or {idle_timeout}");
	if (params->fail_on_timeout && params->max_sleep)
		return bc_fail(-EINVAL, "{max_sleep} does not go with {fail_on_timeout}");
	return bc_watch_check_hook(params->timeout_hook);
}

/* A copy has the UUID of its original, and gets a number after it. */
static void choose_name(const struct bc_source *source, char name[BC_NAME_MAX])
{
	size_t length;

	if (!source->layout.uuid[0] ||
	    !bc_text_format(name, BC_NAME_MAX, "bcrypt-%s", source->layout.uuid))
		bc_text_format(name, BC_NAME_MAX, "bcrypt-%s-%jx-%jx", source->layout.type,
			       (uintmax_t)source->data->devno, (uintmax_t)source->data->inode);
	length = strlen(name);
	for (int copy = 2; copy <= COPIES_MAX && bc_mapping_check_name(name) == -EBUSY; copy++)
		bc_text_format(name + length, BC_NAME_MAX - length, "-%d", copy);
}

/* Whether what it holds may lock in the ways that were asked for. */
static int arrange_locking(const struct bc_mapping *mapping, struct bc_source *source)
{
	const struct bc_request *request = source->request;
	struct bc_signature content;
	int err = bc_mapping_read_content(mapping, &source->layout, &content);

	if (bc_timeouts_set(&mapping->timeouts)) {
		err = err ?: bc_hazard_check_timeout(mapping, &content, bc_forced(request));
		if (err || !(request->flags & BCS_LOCK_ON_SLEEP))
			return err;
	}
	err = err ?: bc_sleep_arrange(request, mapping, &content);
	if (!err || !request->key->at_boot)
		return err;
	/* To close it again could leave a machine that does not boot. */
	bc_warn("%s stays open, and will keep its key during sleep: %s", mapping->name,
		bc_error_message());
	return 0;
}

/* Start its watcher. If it must not lock in the way that was asked for, close it again. */
static int watch_over(const struct bc_mapping *mapping, struct bc_source *source, const char *hook)
{
	bool expires = bc_timeouts_set(&mapping->timeouts);
	int err = 0;

	if (expires || source->request->flags & BCS_LOCK_ON_SLEEP)
		err = arrange_locking(mapping, source);
	bc_source_release(source);
	if (!err && (expires || (mapping->backend == &bc_backend_fuse && mapping->devno)))
		err = bc_watch_start(mapping, hook);
	return err ? bc_mapping_abandon(mapping, err) : 0;
}

int bc_open(struct bc_request *request, const struct bcs_open_params *params,
	    struct bc_mapping *mapping)
{
	struct bc_source source = {
		.request = request,
		.use = request->flags & BCS_READ_ONLY ? BC_SOURCE_READ : BC_SOURCE_WRITE_IF_ABLE,
		.may_delegate = true,
	};
	char default_name[BC_NAME_MAX];
	struct bc_open_request opening = {
		.name = params->name ?: default_name,
		.layout = &source.layout,
		.backend = params->backend,
		.timeouts = { params->key_timeout, params->idle_timeout, params->max_sleep,
			      params->fail_on_timeout },
	};
	int err;

	/* A line of bcrypttab also says how to unlock its volume after a sleep. */
	if (request->key->at_boot && !bc_mapping_find(params->name, mapping) &&
	    bc_sleep_has_locked(mapping))
		return bc_resume(mapping, request);
	bc_mapping_tidy();
	err = (params->name ? bc_mapping_check_name(params->name) : 0) ?: bc_source_unlock(&source);
	if (!err) {
		choose_name(&source, default_name);
		source.layout.allow_discards |= request->flags & BCS_ALLOW_DISCARDS;
		source.layout.crypt_flags |= params->tuning;
		opening.device = source.data;
		opening.read_only = source.read_only;
		err = bc_mapping_open(&opening, mapping);
	}
	if (!err)
		return watch_over(mapping, &source, params->timeout_hook);
	bc_source_release(&source);
	return err;
}

/* With a @path, mount it there too. */
static int open_for_client(struct bcs_context *context, struct bc_request *request,
			   const struct bcs_open_params *theirs, const char *path,
			   const char *options, struct bcs_mapping **handle)
{
	struct bcs_open_params params;
	struct bc_mapping mapping;
	char directory[PATH_MAX];
	int err = (path ? bc_mount_check(path, directory) : 0);

	if (!err)
		err = take_params(&params, theirs);
	if (!err)
		err = bc_sleep_check_request(request, params.backend, path ? directory : NULL);
	if (!err)
		err = bc_open(request, &params, &mapping);
	if (err)
		return err;
	err = (path ? bc_mount(&mapping, directory, options) : 0) ?:
		      bc_mapping_handle(context, &mapping, handle);
	return err ? bc_mapping_abandon(&mapping, err) : 0;
}

enum bcs_status bcs_open(struct bcs_volume *volume, struct bcs_key *key,
			 const struct bcs_open_params *params, unsigned int flags,
			 struct bcs_mapping **mapping)
{
	BC_GIVE(mapping, NULL);
	return BC_VOLUME_CALL(
		volume, key, flags, OPEN_FLAGS,
		open_for_client(volume->context, request, params, NULL, NULL, mapping));
}

enum bcs_status bcs_mount(struct bcs_volume *volume, struct bcs_key *key,
			  const struct bcs_open_params *params, const char *directory,
			  const char *options, unsigned int flags, struct bcs_mapping **mapping)
{
	BC_GIVE(mapping, NULL);
	return BC_VOLUME_CALL(volume, key, flags, OPEN_FLAGS,
			      bc_params_require(directory, "directory") ?:
				      open_for_client(volume->context, request, params, directory,
						      options, mapping));
}

int bc_open_swap(const struct bc_request *request, const struct bcs_format_params *format,
		 const struct bcs_open_params *params, enum bc_swap_consent consent)
{
	const struct bc_swap_request swap = {
		.name = params->name,
		.backend = params->backend,
		.consent = consent,
		.uuid = format->uuid,
		.label = format->label,
		.cipher = format->cipher ?: BCS_DEFAULT_CIPHER,
		.key_size = format->key_bits / 8,
		.sector_size = format->sector_size ?: BC_SECTOR,
		.allow_discards = request->flags & BCS_ALLOW_DISCARDS,
	};
	struct bc_device *device;
	int err = bc_load_bands(request, &device, BC_DEVICE_WRITE) ?: bc_swap_start(device, &swap);

	bc_device_close(device);
	return err;
}

static int swap(const struct bc_request *request, const struct bcs_format_params *their_format,
		const struct bcs_open_params *their_params)
{
	struct bcs_format_params format;
	struct bcs_open_params params;
	int err = bc_params_take(&format, their_format) ?: take_params(&params, their_params);

	if (!err && (request->volume.header || format.offset || format.size))
		err = bc_fail(-EINVAL,
			      "swap takes a whole device, with no {header}, {offset} or {size}");
	if (!err)
		err = bc_params_require(params.name, "name") ?:
			      bc_params_check_cipher(format.key_bits, format.sector_size);
	if (err)
		return err;
	return bc_open_swap(request, &format, &params,
			    bc_forced(request) ? BC_SWAP_ANY : BC_SWAP_UNUSED);
}

enum bcs_status bcs_swap(struct bcs_volume *volume, const struct bcs_format_params *format,
			 const struct bcs_open_params *params, unsigned int flags)
{
	return BC_VOLUME_CALL(volume, NULL, flags, BCS_FORCE | BCS_ALLOW_DISCARDS,
			      swap(request, format, params));
}
