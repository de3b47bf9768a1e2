// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/ops/lock_on_sleep.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "lib/mapping/backends.h"
#include "lib/mapping/sleep_mark.h"
#include "lib/mapping/swap_and_root.h"

/* Linux stops the server along with every other program, and so before it could flush. */
static int refuse_fuse(const char *name)
{
	return bc_fail(-EINVAL,
		       "%s cannot lock on sleep on the fuse back end; open it as root on another, "
		       "or leave out {BCS_LOCK_ON_SLEEP}",
		       name);
}

int bc_sleep_check_request(const struct bc_request *request, const char *backend,
			   const char *directory)
{
	if (!(request->flags & BCS_LOCK_ON_SLEEP))
		return 0;
	if (geteuid() != 0 || !strcmp(backend ?: "", bc_backend_fuse.name))
		return refuse_fuse(request->volume.device);
	return directory ? bc_hazard_check_sleep_at(request->volume.device, directory) : 0;
}

struct options {
	char *end, *limit;
	int err;
};

static void add_text(struct options *options, const char *option, const char *value)
{
	if (!value)
		return;
	if (bc_text_format(options->end, options->limit - options->end, "%s%s", option, value))
		options->end += strlen(options->end) + 1;
	else
		options->err = bc_fail(-EINVAL, "the paths are too long for {BCS_LOCK_ON_SLEEP}");
}

static void add_number(struct options *options, const char *option, uint64_t value)
{
	struct bc_short_text text;

	bc_text_format(text.text, sizeof(text.text), "%" PRIu64, value);
	add_text(options, option, value ? text.text : NULL);
}

/* Links are kept: one in /dev/disk leads to the same stick after it was plugged in again. */
static void add_path(struct options *options, const char *option, const char *path)
{
	char folder[PATH_MAX], whole[PATH_MAX];

	if (path && path[0] != '/' && !access(path, F_OK) && getcwd(folder, sizeof(folder)) &&
	    bc_text_format(whole, sizeof(whole), "%s/%s", folder, path))
		path = whole;
	add_text(options, option, path);
}

/* A key file or a key command is left out: it would unlock the volume with nobody there. */
static int describe(const struct bc_request *request, struct bc_sleep_mark *mark)
{
	const struct bcs_volume_params *volume = &request->volume;
	const struct bcs_key_params *key = &request->key->params;
	struct options options = { mark->options, mark->options + sizeof(mark->options) - 2, 0 };

	add_path(&options, "--header=", volume->header);
	add_text(&options, "--type=", volume->type);
	add_text(&options, "--cipher=", volume->cipher);
	add_text(&options, "--hash=", volume->hash);
	add_number(&options, "--key-size=", volume->key_bits);
	add_number(&options, "--sector-size=", volume->sector_size);
	add_number(&options, "--offset=", volume->offset / BC_SECTOR);
	add_number(&options, "--skip=", volume->skip / BC_SECTOR);
	add_number(&options, "--veracrypt-pim=", volume->veracrypt_pim);
	add_text(&options, "--iv-large-sectors", volume->iv_large_sectors ? "" : NULL);
	add_text(&options, "--tcrypt-hidden", volume->tcrypt_hidden ? "" : NULL);
	add_text(&options, "--tcrypt-backup", volume->tcrypt_backup ? "" : NULL);
	add_path(&options, "--factor-file=", key->factor_file);
	add_text(&options, "--tpm2-device=", key->tpm2_device);
	add_path(&options, "--tpm2-signature=", key->tpm2_signature);
	add_text(&options, "--fido2-device=", key->fido2_device);
	return options.err;
}

int bc_sleep_arrange(const struct bc_request *request, const struct bc_mapping *mapping,
		     const struct bc_signature *content)
{
	struct bc_sleep_mark mark = { .from_tab = request->key->at_boot };
	int err;

	if (mapping->backend == &bc_backend_fuse)
		return refuse_fuse(mapping->name);
	if (mapping->layout.delegate.what[0])
		return bc_fail(-EPROTONOSUPPORT,
			       "%s is %s, which cannot be locked; leave out {BCS_LOCK_ON_SLEEP}",
			       mapping->name, mapping->layout.delegate.what);
	err = bc_hazard_check_sleep_later(mapping, content) ?: describe(request, &mark);
	if (!err && bc_mapping_check_unconverted(mapping))
		bc_warn("%s keeps its key during sleep until its conversion is finished",
			mapping->name);
	return err ?: bc_sleep_mark_write(mapping, &mark);
}
