// SPDX-License-Identifier: GPL-2.0-or-later
/* `adopt` and `to-luks`: a second header, in another format, for the same data. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "cli/device.h"
#include "cli/source.h"
#include "cli/transfer/verbs.h"
#include "cli/volume/newkey.h"
#include "base/error.h"
#include "lib/foreign/to_luks.h"
#include "lib/volume/other_content.h"
#include "lib/volume/create.h"

static struct cli_option opt_luks_header = {
	.name = "luks-header",
	.kind = CLI_PATH,
	.value_name = "FILE",
	.help = "the detached LUKS header",
};

/* A header that exists may be the only way into some volume, so not even --force replaces it. */
static int check_new_file(const struct cli_option *option)
{
#ifdef BC_PORTABLE
	return bc_fail(
		-EPROTONOSUPPORT,
		"this portable build cannot convert headers (--%s); use the full bcryptsetup",
		option->name);
#else
	if (!option->given)
		return bc_fail(-EINVAL, "name the new header file with --%s", option->name);
	if (!access(option->text, F_OK))
		return bc_fail(-EEXIST, "%s already exists; choose another name", option->text);
	return 0;
#endif
}

static int close_new_file(struct bc_device *file, int err)
{
	if (file && err)
		bc_device_unlink(file);
	bc_device_close(file);
	return err;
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
		       found.recognised ? found.advice :
					  "to adopt it, give --type tcrypt or --type plain");
}

static int unlock_foreign(struct cli_source *source, const char *name)
{
	const struct cli_foreign *format;
	struct bc_device *header = NULL;
	int err = cli_device_open(&source->device, name, BC_DEVICE_READ);

	if (!err && opt_luks_header.given)
		err = cli_device_open(&header, opt_luks_header.text, BC_DEVICE_READ);
	if (!err)
		err = cli_foreign_choose(&format, header ?: source->device);
	if (!err && !format)
		err = fail_not_luks(header ?: source->device);
	if (!err && format->headerless)
		err = cli_options_refuse(CLI_OPTIONS(&opt_luks_header),
					 "to a volume with no header");
	if (!err)
		err = format->unlock(&(struct cli_foreign_job){ .header = header ?: source->device,
								.data = source->device },
				     &source->layout);
	bc_device_close(header);
	return err;
}

static void warn_of_old_secret(const struct cli_source *source)
{
	if (!strcmp(source->layout.type, "plain"))
		bc_warn("the old passphrase or key of %s still unlocks the data, whatever is done to "
			"%s; nothing could check it, so try `open --readonly` first",
			source->device->path, opt_header.text);
	else
		bc_warn("the %s header of %s still unlocks the data, whatever is done to %s",
			source->layout.type, source->device->path, opt_header.text);
}

static int run_adopt(const struct cli_call *call)
{
	struct cli_source source = { 0 };
	struct bc_volume_plan plan = {
		.kind = BC_KIND_HEADER_FILE,
		.uuid = opt_uuid.text,
		.label = opt_label.text,
		.layout = &source.layout,
		.adopted = true,
	};
	struct bc_device *file = NULL;
	struct bc_new_key key = { 0 };
	int err = check_new_file(&opt_header) ?: cli_new_key_prepare(&key);

	if (!err)
		err = unlock_foreign(&source, call->operands[0]);
	if (!plan.uuid && source.layout.uuid[0])
		plan.uuid = source.layout.uuid;
	if (!err)
		err = bc_volume_check_plan(&plan, source.device->size);
	if (!err)
		err = cli_new_key_read(&key, opt_header.text);
	if (!err)
		err = bc_device_open(&file, opt_header.text, BC_DEVICE_CREATE);
	if (!err)
		err = bc_volume_create(NULL, file, &plan, &key);
	if (!err)
		warn_of_old_secret(&source);
	bc_secret_free(key.credential);
	cli_source_release(&source);
	return close_new_file(file, err);
}

#ifdef BC_PORTABLE
static int run_to_luks(const struct cli_call *call)
{
	(void)call;
	return check_new_file(&opt_luks_header);
}
#else
/* As it is given: cryptsetup does not normalise a passphrase, so neither may we. */
static int read_luks_passphrase(struct bc_secret *passphrase)
{
	if (opt_new_keyfile.given)
		return cli_key_file_read(passphrase, opt_new_keyfile.text,
					 opt_new_keyfile_offset.number,
					 opt_new_keyfile_size.number);
	return cli_new_passphrase_read(passphrase, opt_luks_header.text);
}

static void warn_of_luks_header(const struct cli_source *source)
{
	const struct bc_layout *layout = &source->layout;

	bc_warn("%s still unlocks the data of %s, whatever is done to that volume's keys; "
		"make it anew after a resize",
		opt_luks_header.text, source->device->path);
	bc_warn("never re-encrypt through %s, or the volume's own header would read garbage; to "
		"prevent that, it has no room for a second key slot",
		opt_luks_header.text);
	if (source->device->size > layout->offset + layout->size)
		bc_warn("cryptsetup before 2.7 maps past the data, to the end of %s; with it, run "
			"`cryptsetup resize NAME --header %s --size %" PRIu64 "` after each open",
			source->device->path, opt_luks_header.text, layout->size / BC_SECTOR);
}

static int check_luks_options(void)
{
	if (opt_pbkdf_iterations.given)
		cli_options_warn(CLI_OPTIONS(&opt_iter_time), "with --pbkdf-force-iterations");
	if (opt_new_keyfile.given)
		return 0;
	return cli_options_refuse(CLI_OPTIONS(&opt_new_keyfile_offset, &opt_new_keyfile_size),
				  "without --new-keyfile");
}

static int run_to_luks(const struct cli_call *call)
{
	/* A bare count is PBKDF2's, as for our other verbs. As Argon2id's it could take hours. */
	bool bare_count =
		opt_pbkdf_iterations.given && !opt_pbkdf_memory.given && !opt_pbkdf_parallel.given;
	const struct bc_luks_kdf kdf = {
		.algorithm = opt_pbkdf.text ?: (bare_count ? "pbkdf2" : NULL),
		.milliseconds = (uint32_t)opt_iter_time.number,
		.iterations = (uint32_t)opt_pbkdf_iterations.number,
		.memory_kib = (uint32_t)opt_pbkdf_memory.number,
		.lanes = (uint32_t)opt_pbkdf_parallel.number,
	};
	struct bc_secret passphrase = { 0 };
	struct cli_source source = { 0 };
	struct bc_device *file = NULL;
	int err = check_new_file(&opt_luks_header) ?: check_luks_options();

	if (!err)
		err = cli_source_unlock(&source, call->operands[0], CLI_SOURCE_KEY);
	if (!err && strcmp(source.layout.type, "bcrypt") != 0)
		err = bc_fail(-ENODEV, "%s is LUKS already; open it with cryptsetup as it is",
			      source.device->path);
	if (!err)
		err = bc_to_luks_check(&source.layout, source.device->path);
	if (!err)
		err = read_luks_passphrase(&passphrase);
	if (!err)
		err = bc_device_open(&file, opt_luks_header.text, BC_DEVICE_CREATE);
	if (!err)
		err = bc_to_luks_write(file, &source.layout, &passphrase, &kdf);
	if (!err)
		warn_of_luks_header(&source);
	bc_secret_clear(&passphrase);
	cli_source_release(&source);
	return close_new_file(file, err);
}
#endif

const struct cli_verb verb_adopt = {
	.name = "adopt",
	.operands = "DEV",
	.summary = "give another system's volume a detached header of ours",
	.details =
		"Unlocks DEV as `open` would, asks for a new passphrase, and creates the file of "
		"--header. With that file, all our verbs and kinds of key work on the volume. DEV "
		"is not written, and its own header or passphrase still unlocks the data.",
	.example = "bcryptsetup adopt /dev/sdb1 --header sdb1.header\n"
		   "bcryptsetup adopt --type tcrypt vault.hc --header vault.header",
	.options = CLI_OPTIONS(&opt_header, &opt_luks_header, &opt_label, &opt_uuid,
			       CLI_SECRET_OPTIONS, &opt_key_slot, &opt_key_command,
			       CLI_FOREIGN_OPTIONS, CLI_NEW_KEY_OPTIONS),
	.run = run_adopt,
};

const struct cli_verb verb_to_luks = {
	.name = "to-luks",
	.operands = "DEV",
	.summary = "write a detached LUKS2 header for a volume of ours",
	.details =
		"Unlocks DEV, asks for a new passphrase, and creates the file of --luks-header, "
		"which `cryptsetup open --header` takes. Its key is derived with Argon2id unless "
		"--pbkdf or a bare --pbkdf-force-iterations is given. DEV is not written. The file unlocks the data whatever is later "
		"done to our keys, even `erase`. It has room for one key slot only, so that cryptsetup cannot "
		"re-encrypt through it.",
	.example = "bcryptsetup to-luks /dev/sdb1 --luks-header sdb1.luks",
	.options = CLI_OPTIONS(&opt_luks_header, &opt_header, &opt_force, CLI_UNLOCK_OPTIONS,
			       &opt_new_keyfile, &opt_new_keyfile_offset, &opt_new_keyfile_size,
			       &opt_pbkdf, &opt_iter_time, &opt_pbkdf_iterations, &opt_pbkdf_memory,
			       &opt_pbkdf_parallel),
	.run = run_to_luks,
};
