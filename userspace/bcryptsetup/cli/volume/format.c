// SPDX-License-Identifier: GPL-2.0-or-later
/* `format`. Everything that can be refused or asked comes before the first write. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/device.h"
#include "cli/needed.h"
#include "cli/output.h"
#include "cli/prompt.h"
#include "cli/volume/draft.h"
#include "cli/volume/fill.h"
#include "cli/volume/newkey.h"
#include "cli/volume/unlock.h"
#include "cli/volume/verbs.h"
#include "base/error.h"
#include "base/text.h"
#include "lib/device/claim.h"
#include "lib/device/signature.h"
#include "lib/mount/mkfs.h"
#include "lib/volume/other_content.h"
#ifndef BC_PORTABLE
#include "lib/backends/dm/integrity.h"
#endif

static struct cli_option opt_fs = {
	.name = "fs",
	.kind = CLI_TEXT,
	.value_name = "TYPE",
	.choices = BC_MKFS_TYPES,
	.help = "make a file system in the volume too",
};
static struct cli_option opt_wipe = {
	.name = "wipe",
	.help = "overwrite all of the data's space with random bytes first",
};

/* A device or file to write. It is not opened until the last moment if it has to be created. */
struct place {
	const char *name;
	struct bc_device *device;
	bool created;
	char content[96]; /* what it is known to hold, or empty */
};

struct job {
	struct place data, header;
	uint64_t device_size;
	struct bc_layout layout;
	struct bc_volume_plan plan;
	struct bc_new_key key;
	struct bc_volume *volume;
};

#ifdef BC_PORTABLE
static int check_integrity(void)
{
	return bc_fail(-EOPNOTSUPP, "integrity needs device-mapper, which this build leaves out");
}

static int write_tags(struct job *job)
{
	(void)job;
	return check_integrity();
}
#else
static int check_integrity(void)
{
	return bc_integrity_check();
}

static int write_tags(struct job *job)
{
	struct bc_layout *layout = &job->layout;
	int err = bc_integrity_format(job->data.device, layout);

	cli_progress_end();
	if (err)
		return err;
	if (layout->size < opt_size.number)
		return bc_fail(-EIO, "%s: dm-integrity leaves only %s of the --size asked for",
			       job->data.name, bc_size_text(layout->size).text);
	if (opt_size.given)
		layout->size = opt_size.number;
	return bc_volume_finish(job->volume, layout->size);
}
#endif

static int check_options(const struct cli_call *call)
{
	int err;

	if (opt_type.given && strcmp(opt_type.text, "bcrypt") != 0)
		return bc_fail(-EINVAL,
			       "%s makes only dm-bcrypt volumes, not %s; use cryptsetup for that",
			       call->verb, opt_type.text);
	if (opt_sparse.given && (opt_wipe.given || opt_integrity.given))
		return bc_fail(-EINVAL, "--sparse does not go with --%s, which writes every sector",
			       opt_wipe.given ? opt_wipe.name : opt_integrity.name);
	err = cli_option_from_operand(&opt_key_file, call->operands[1]);
	return !err && opt_integrity.given ? check_integrity() : err;
}

static int look_at(struct place *place)
{
	struct bc_signature signature;
	struct bc_identity identity;
	int err = cli_check_no_key(place->device) ?: bc_device_claim(place->device);

	/* The long search only decides whether --force is needed. */
	if (!err)
		err = opt_force.given ? bc_volume_identify(place->device, &identity) :
					bc_volume_identify_thoroughly(place->device, &identity);
	if (err)
		return err;
	if (identity.class == BC_HEADER_ABSENT) {
		err = bc_signature_find(place->device, &signature);
		if (!err && signature.type[0])
			snprintf(place->content, sizeof(place->content), "%s (%s)",
				 signature.partition_table ? "a partition table" : "a signature",
				 signature.type);
		return err;
	}
	snprintf(place->content, sizeof(place->content), "a %sdm-bcrypt volume",
		 identity.class == BC_HEADER_VALID	 ? "" :
		 identity.class >= BC_HEADER_UNSUPPORTED ? "newer " :
							   "damaged ");
	return 0;
}

static bool can_be_created(const char *name)
{
	bool is_tag = name[strspn(name, "ABDEILPRTU")] == '=';
	struct stat st;

	/* A mistyped /dev/sdX must not become a file in memory, nor UUID=... a file by that name. */
	if (bc_text_after(name, "/dev/") && !bc_text_after(name, "/dev/shm/"))
		return false;
	return !is_tag && lstat(name, &st) && errno == ENOENT;
}

static int open_place(struct place *place, const char *name, bool may_create)
{
	place->name = name;
	if (may_create && can_be_created(name))
		return 0;
	return cli_device_open(&place->device, name, BC_DEVICE_WRITE);
}

static int open_places(struct job *job, const char *name)
{
	int err = open_place(&job->data, name, opt_size.given);

	if (err == -ENODEV && can_be_created(name))
		return bc_fail(err, "%s: no such device or file; to create a file, give --size",
			       name);
	if (!err && opt_header.given)
		err = open_place(&job->header, opt_header.text, true);
	if (!err && opt_header.given &&
	    (job->data.device && job->header.device ?
		     bc_device_same(job->data.device, job->header.device) :
		     !strcmp(name, opt_header.text)))
		return bc_fail(-EINVAL, "%s cannot be its own --header; leave that out", name);
	if (!err && job->data.device)
		err = look_at(&job->data);
	if (err || !job->header.device)
		return err;
	err = look_at(&job->header);
	if (!err && !job->header.content[0] && bc_content_is_no_header_file(job->header.device))
		bc_text_copy(job->header.content, sizeof(job->header.content),
			     "data, and no header");
	return err;
}

static int plan(struct job *job)
{
	const struct bc_device *device = job->data.device;
	int err;

	job->layout.type = "bcrypt";
	job->device_size = device ? device->size : 0;
	job->plan = (struct bc_volume_plan){
		.kind = opt_header.given ? BC_KIND_HEADER_FILE : BC_KIND_ATTACHED,
		.uuid = opt_uuid.text,
		.label = opt_label.text,
		.layout = &job->layout,
	};
	err = cli_draft_geometry(&job->layout, job->data.name, &job->device_size,
				 !device || !device->is_block);
	if (!err)
		err = cli_draft_cipher(&job->layout);
	if (!err)
		err = bc_volume_check_plan(&job->plan, job->device_size);
	return !err && opt_fs.given ? bc_mkfs_check(opt_fs.text, &job->layout) : err;
}

static int confirm(const struct place *place)
{
	if (!place->device || !place->device->size)
		return 0;
	if (place->content[0])
		return cli_confirm(true, "%s holds %s, which formatting destroys", place->name,
				   place->content);
	return cli_confirm(false, "formatting destroys whatever %s holds", place->name);
}

static int create(struct place *place)
{
	int err;

	if (!place->name || place->device)
		return 0;
	err = bc_device_open(&place->device, place->name, BC_DEVICE_CREATE);
	place->created = !err;
	return err ?: bc_device_claim(place->device);
}

static bool holds_anything(const struct bc_device *device)
{
	struct stat st;

	return device->is_block || fstat(device->fd, &st) || st.st_blocks;
}

/* With a header elsewhere, nothing else overwrites the ends, where the old signature lies. */
static int wipe_ends(struct bc_device *device, struct bc_range range)
{
	struct bc_range start = { range.offset, MIN(range.length, BC_BAND_PAIR) };
	struct bc_range end = { range.offset + range.length - start.length, start.length };

	return bc_fill_random(device, start, NULL) ?: bc_fill_random(device, end, NULL);
}

static int prepare_space(struct job *job)
{
	struct bc_device *device = job->data.device;
	struct bc_range range = { job->layout.offset, job->layout.size };
	uint64_t old_size = device->size;
	bool had_data = range.offset < old_size && holds_anything(device);
	int err;

	/* Only a second volume, inside a device, must leave what lies around it alone. */
	if (!opt_header.given || !(opt_size.given || opt_offset.given))
		range = (struct bc_range){ 0, job->device_size };
	/* This may be refused, so it comes before the old volume is destroyed. */
	err = cli_file_extend(device, opt_size.given && had_data ? range.offset : old_size,
			      opt_size.given ? range.offset + range.length : old_size);
	if (err || range.offset >= old_size)
		return err;
	range.length = MIN(range.length, old_size - range.offset);
	err = bc_volume_obliterate(device, old_size, range);
	if (err)
		return err;

	if (opt_wipe.given || (opt_size.given && !had_data && !opt_sparse.given))
		return cli_fill(device, range);
	if (had_data && !opt_integrity.given)
		bc_warn("%s is not wiped, so any old cleartext remains on it until it is overwritten; "
			"--wipe does that",
			job->data.name);
	return opt_header.given && job->data.content[0] && !range.offset ?
		       wipe_ends(device, range) :
		       0;
}

static int write_volume(struct job *job)
{
	int err = create(&job->header) ?: create(&job->data);

	if (!err)
		err = prepare_space(job);
	if (!err)
		err = bc_volume_create(&job->volume, job->header.device ?: job->data.device,
				       &job->plan, &job->key);
	return !err && job->header.device ? bc_volume_note_host(job->volume, job->data.device) :
					    err;
}

/* What goes through the cleartext, now that there is one. */
static int furnish(struct job *job)
{
	int err;

	bc_layout_clear(&job->layout);
	err = bc_volume_describe(job->volume, &job->layout);
	if (!err && opt_integrity.given)
		err = write_tags(job);
	if (!err && opt_fs.given)
		err = bc_mkfs(opt_fs.text, job->data.device, &job->layout);
	return err;
}

static void release(struct place *place, int err)
{
	if (err && place->created)
		bc_device_unlink(place->device);
	bc_device_close(place->device);
}

static int run_format(const struct cli_call *call)
{
	struct job job = { 0 };
	int err = check_options(call) ?: cli_new_key_prepare(&job.key);

	if (opt_key_slot.given)
		job.key.slot = (int)opt_key_slot.number;
	if (!err)
		err = open_places(&job, call->operands[0]) ?: plan(&job);
	if (!err)
		err = confirm(&job.data) ?: confirm(&job.header);
	if (!err)
		err = cli_first_key_read(&job.key, job.data.name) ?: bc_new_key_derive(&job.key);
	if (!err)
		err = write_volume(&job) ?: furnish(&job);
	if (!err && !strcmp(call->verb, verb_format.alias))
		cli_note("%s is now a dm-bcrypt volume, not LUKS; to-luks lets cryptsetup open it",
			 job.data.name);

	bc_volume_free(job.volume);
	bc_secret_free(job.key.credential);
	bc_layout_clear(&job.layout);
	release(&job.data, err);
	release(&job.header, err);
	return err;
}

const struct cli_verb verb_format = {
	.name = "format",
	.alias = "luksFormat",
	.operands = "DEV [KEYFILE]",
	.summary = "make a new, empty volume",
	.details =
		"With --size, a missing file is created and filled with random bytes. A device is "
		"filled only with --wipe. The bands take 2 MiB at each end, unless --header puts "
		"them in a file of their own.",
	.example = "bcryptsetup format /dev/sdb1\n"
		   "bcryptsetup format vault.img --size 2G --label vault",
	.options = CLI_OPTIONS(&opt_size, &opt_fs, &opt_sparse, &opt_wipe, &opt_header, &opt_offset,
			       &opt_label, &opt_uuid, &opt_cipher, &opt_key_size, &opt_sector_size,
			       &opt_integrity, &opt_allow_discards, &opt_volume_key_file, &opt_type,
			       &opt_force, CLI_SECRET_OPTIONS, &opt_key_slot, &opt_factor_file,
			       &opt_key_command, CLI_KDF_OPTIONS),
	.run = run_format,
};
