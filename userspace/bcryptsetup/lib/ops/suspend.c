// SPDX-License-Identifier: GPL-2.0-or-later
/* Wiping an open volume's key, and giving it back, perhaps with other options. */
#include <string.h>

#include "lib/device/holder.h"
#include "lib/device/stack.h"
#include "lib/mapping/backends.h"
#include "lib/mapping/flush.h"
#include "lib/mapping/mounted.h"
#include "lib/mapping/page_cache.h"
#include "lib/mapping/sleep_mark.h"
#include "lib/mapping/swap_and_root.h"
#include "lib/ops/open.h"

static int check_connected(const struct bc_mapping *mapping)
{
	if (mapping->state == BC_MAPPING_DISCONNECTED)
		return bc_fail(-ENODEV, "%s has lost its device; run {bcs_close(%s, BCS_FORCE)}",
			       mapping->name, mapping->name);
	return 0;
}

static int wipe_key(struct bc_mapping *mapping, bool force)
{
	int err = bc_hazard_check_lock(mapping, force);

	if (err)
		return err;
	/* A failed flush is no reason to keep the key. */
	if (bc_mapping_flush(mapping))
		bc_warn("%s", bc_error_message());
	err = bc_mapping_refresh(mapping);
	if (err || mapping->state == BC_MAPPING_LOCKED)
		return err;
	err = mapping->backend->suspend(mapping);
	if (!err)
		bc_cache_fit_limits(mapping);
	return err;
}

int bc_suspend(struct bc_mapping *mapping, bool force)
{
	int err = check_connected(mapping) ?: bc_mapping_check_unconverted(mapping);

	/* One that has timed out cannot flush, and has no key left to wipe. */
	if (!err && mapping->state == BC_MAPPING_ACTIVE)
		err = wipe_key(mapping, force);
	if (!err)
		bc_cache_drop(mapping);
	return err;
}

enum bcs_status bcs_suspend(struct bcs_mapping *mapping, unsigned int flags)
{
	return BC_MAPPING_CALL(mapping, flags, BCS_FORCE, bc_suspend(now, flags));
}

static bool lies_on(const char *path, const void *mapping)
{
	return strcmp(path, "-") != 0 && bc_mount_holds(mapping, path);
}

/* To read it would wait for this very call, and no signal ends that. */
static int check_key_outside(const struct bc_request *request, const struct bc_mapping *mapping)
{
	const char *header = request->volume.header;
	const char *setting = header && lies_on(header, mapping) ?
				      "{header}" :
				      bc_key_find_file(request->key, lies_on, mapping);

	if (!setting || bc_forced(request))
		return 0;
	return bc_fail(-EINVAL,
		       "the file of %s lies on %s itself, which is locked; use another copy or "
		       "key, or give {BCS_FORCE} if the file is held in memory",
		       bc_words_of(setting), mapping->name);
}

int bc_resume(struct bc_mapping *mapping, struct bc_request *request)
{
	/* Not just the key: which of a re-encryption's two it is depends on how far that has got. */
	struct bc_source source = { .request = request, .use = BC_SOURCE_READ };
	int err = check_connected(mapping) ?: bc_mapping_check_unconverted(mapping);

	if (err)
		return err;
	if (mapping->state == BC_MAPPING_ACTIVE && !mapping->suspended)
		return bc_fail(-EINVAL, "%s is not locked, so there is nothing to resume",
			       mapping->name);
	/* To load a token's plugin from there would wait for this very call. */
	if (mapping->devno && bc_stack_above(mapping->devno, bc_holder_is_root))
		source.tokens_withheld = "while the root file system is locked";
	err = check_key_outside(request, mapping) ?: bc_source_unlock_open(&source, mapping);
	/* The prompt may have taken a long time. */
	if (!err)
		err = bc_mapping_refresh(mapping) ?: check_connected(mapping);
	if (!err)
		err = bc_sleep_restore_flushes(mapping);
	if (!err)
		err = mapping->backend->resume(mapping, &source.layout);
	bc_source_release(&source);
	if (err)
		return err;
	bc_sleep_note_resumed(mapping);
	bc_cache_fit_limits(mapping);
	return 0;
}

enum bcs_status bcs_resume(struct bcs_mapping *mapping, const struct bcs_volume_params *params,
			   struct bcs_key *key, unsigned int flags)
{
	struct bc_request request = { .key = BC_KEY(key), .flags = flags };

	return BC_MAPPING_CALL(mapping, flags, BCS_FORCE,
			       bc_params_take_volume(&request.volume, params) ?:
				       bc_resume(now, &request));
}

static int check_refreshable(const struct bc_mapping *mapping)
{
	if (mapping->backend == &bc_backend_fuse || mapping->layout.integrity.algorithm[0] ||
	    mapping->layout.delegate.what[0])
		return bc_fail(-EOPNOTSUPP,
			       "%s is served by FUSE or by several layers, so its options cannot "
			       "change; close it, and open it again",
			       mapping->name);
	if (mapping->state == BC_MAPPING_LOCKED || mapping->suspended)
		return bc_fail(-EBUSY, "%s is locked; run {bcs_resume(%s)} first", mapping->name,
			       mapping->name);
	return check_connected(mapping) ?: bc_mapping_check_unconverted(mapping);
}

/* A resize to the same size loads the table anew, and refuses any other key. */
static int refresh(struct bc_mapping *mapping, struct bc_request *request, uint32_t tuning)
{
	struct bc_source source = { .request = request };
	int err = bc_open_check_tuning(tuning);

	if (!err)
		err = check_refreshable(mapping);
	if (!err)
		err = bc_source_unlock_open(&source, mapping);
	if (!err)
		err = bc_mapping_refresh(mapping) ?: check_refreshable(mapping);
	if (!err) {
		mapping->layout.allow_discards =
			source.layout.allow_discards || (request->flags & BCS_ALLOW_DISCARDS);
		mapping->layout.crypt_flags = source.layout.crypt_flags | tuning;
		source.layout.size = mapping->layout.size;
		err = mapping->backend->resize(mapping, &source.layout);
	}
	bc_source_release(&source);
	return err;
}

enum bcs_status bcs_refresh(struct bcs_mapping *mapping, const struct bcs_volume_params *params,
			    struct bcs_key *key, uint32_t tuning, unsigned int flags)
{
	struct bc_request request = { .key = BC_KEY(key), .flags = flags };

	return BC_MAPPING_CALL(mapping, flags, BCS_FORCE | BCS_ALLOW_DISCARDS,
			       bc_params_take_volume(&request.volume, params) ?:
				       refresh(now, &request, tuning));
}
