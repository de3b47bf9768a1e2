// SPDX-License-Identifier: GPL-2.0-or-later
/* A second header, in another format, for the same data. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "lib/foreign/to_luks.h"
#include "lib/keys/passphrase.h"
#include "lib/ops/unlock.h"
#include "lib/volume/create.h"
#include "lib/volume/other_content.h"

/* A header that exists may be the only way into some volume, so not even BCS_FORCE replaces it. */
static int check_new_file(const char *path)
{
#ifdef BC_PORTABLE
	(void)path;
	return bc_fail(-EPROTONOSUPPORT,
		       "this portable build cannot convert headers; use the full bcryptsetup");
#else
	if (path && !access(path, F_OK))
		return bc_fail(-EEXIST, "%s already exists; choose another name", path);
	return bc_params_require(path, "new header file's path");
#endif
}

static int fail_not_luks(struct bc_device *device)
{
	struct bc_identity identity;
	struct bc_content found;

	if (!bc_volume_identify(device, &identity) && identity.class != BC_HEADER_ABSENT)
		return bc_fail(-ENODEV, "%s is a dm-bcrypt volume already; use it as it is",
			       device->path);
	found = bc_content_find(device);
	return bc_fail(-ENODEV, "%s is not LUKS: it %s; %s", device->path, found.text,
		       found.recognised ?
			       found.advice :
			       bc_words("to adopt it, give {type} tcrypt or {type} plain"));
}

static int unlock_foreign(struct bc_source *source)
{
	const struct bcs_volume_params *params = &source->request->volume;
	struct bc_device *header = NULL;
	int err = bc_load_device(&source->data, params->device, BC_DEVICE_READ);

	if (!err && params->header)
		err = bc_load_device(&header, params->header, BC_DEVICE_READ);
	source->header = header ?: source->data;
	if (!err)
		err = bc_format_choose(&source->format, source->request, source->header);
	if (!err && source->format == &bc_format_bcrypt)
		err = fail_not_luks(source->header);
	if (!err)
		err = bc_refuse_setting(header && source->format->headerless, "{header}",
					"to a volume with no header");
	if (!err)
		err = source->format->unlock(source);
	bc_device_close(header);
	return err;
}

static void warn_of_old_secret(const struct bc_source *source, const char *path)
{
	if (!strcmp(source->layout.type, "plain"))
		bc_warn("the old passphrase or key of %s still unlocks the data, whatever is done "
			"to %s; nothing could check it, so try {bcs_open(BCS_READ_ONLY)} first",
			source->data->path, path);
	else
		bc_warn("the %s header of %s still unlocks the data, whatever is done to %s",
			source->layout.type, source->data->path, path);
}

static int adopt(struct bc_request *request, const char *path, struct bc_volume_plan plan,
		 struct bcs_key *new_key, const struct bcs_enrol_params *enrol)
{
	struct bc_source source = { .request = request };
	struct bc_enrolment enrolment = { 0 };
	struct bc_device *file = NULL;
	int err = check_new_file(path);

	if (!err)
		err = bc_take_enrolment(&enrolment, enrol, new_key, false);
	if (!err)
		err = unlock_foreign(&source);
	plan.layout = &source.layout;
	if (!plan.uuid && source.layout.uuid[0])
		plan.uuid = source.layout.uuid;
	if (!err)
		err = bc_volume_check_plan(&plan, source.data->size) ?:
			      bc_enrolment_make(&enrolment, path);
	if (!err)
		err = bc_device_open(&file, path, BC_DEVICE_CREATE) ?:
			      bc_volume_create(NULL, file, &plan, &enrolment.key);
	if (!err)
		warn_of_old_secret(&source, path);
	bc_enrolment_release(&enrolment, err);
	bc_source_release(&source);
	return bc_close_new_file(file, err);
}

enum bcs_status bcs_adopt(struct bcs_volume *volume, struct bcs_key *key, const char *path,
			  const char *uuid, const char *label, struct bcs_key *new_key,
			  const struct bcs_enrol_params *enrol)
{
	const struct bc_volume_plan plan = {
		.kind = BC_KIND_HEADER_FILE, .uuid = uuid, .label = label, .adopted = true
	};

	return BC_VOLUME_CALL(volume, key, 0, 0,
			      adopt(request, path, plan, BC_KEY(new_key), enrol));
}

#ifdef BC_PORTABLE
#define to_luks(request, path, new_key, enrol) \
	((void)(request), (void)(new_key), (void)(enrol), check_new_file(path))
#else
static void warn_of_luks_header(const struct bc_source *source, const char *path)
{
	const struct bc_layout *layout = &source->layout;

	bc_warn("%s still unlocks the data of %s, whatever is done to that volume's keys; make it "
		"anew after a resize",
		path, source->data->path);
	bc_warn("never re-encrypt through %s, or the volume's own header would read garbage; to "
		"prevent that, it has no room for a second key slot",
		path);
	if (source->data->size > layout->offset + layout->size)
		bc_warn("cryptsetup before 2.7 maps past the data, to the end of %s; with it, run "
			"`cryptsetup resize NAME --header %s --size %" PRIu64 "` after each open",
			source->data->path, path, layout->size / BC_SECTOR);
}

static int take_kdf(struct bc_luks_kdf *kdf, const struct bcs_enrol_params *theirs,
		    const struct bcs_key_params *new_key)
{
	static const char when[] = "to a LUKS key", no_file[] = "without {new_key.key_file}";
	struct bcs_enrol_params params;
	int err = bc_params_take(&params, theirs);

	*kdf = bc_to_luks_kdf(&params);
	if (!err)
		err = bc_refuse_setting(new_key->factor_file, "{new_key.factor_file}", when);
	if (!err)
		err = bc_refuse_setting(new_key->key_command, "{new_key.key_command}", when);
	if (err || new_key->key_file)
		return err;
	err = bc_refuse_setting(new_key->key_file_offset, "{new_key.key_file_offset}", no_file);
	return err ?: bc_refuse_setting(new_key->key_file_size, "{new_key.key_file_size}", no_file);
}

static int to_luks(struct bc_request *request, const char *path, struct bcs_key *new_key,
		   const struct bcs_enrol_params *enrol)
{
	struct bc_source source = { .request = request, .asks_more = true };
	struct bc_luks_plan plan = { .layout = &source.layout };
	struct bc_device *file = NULL;
	int err = check_new_file(path);

	if (!err)
		err = take_kdf(&plan.kdf, enrol, &new_key->params);
	if (!err)
		err = bc_source_unlock(&source);
	if (!err && strcmp(source.layout.type, "bcrypt") != 0)
		err = bc_fail(-ENODEV, "%s is LUKS already; open it with cryptsetup as it is",
			      source.data->path);
	/*
	 * The passphrase is taken as it is: cryptsetup does not normalise one, so neither may we.
	 */
	if (!err)
		err = bc_to_luks_check(&source.layout, source.data->path) ?:
			      bc_passphrase_read_new(new_key, plan.passphrases, path);
	if (!err)
		err = bc_device_open(&file, path, BC_DEVICE_CREATE) ?:
			      bc_to_luks_write(file, &plan);
	if (!err)
		warn_of_luks_header(&source, path);
	bc_secret_clear(plan.passphrases);
	bc_source_release(&source);
	return bc_close_new_file(file, err);
}
#endif

enum bcs_status bcs_to_luks(struct bcs_volume *volume, struct bcs_key *key, const char *path,
			    struct bcs_key *new_key, const struct bcs_enrol_params *enrol,
			    unsigned int flags)
{
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE,
			      to_luks(request, path, BC_KEY(new_key), enrol));
}
