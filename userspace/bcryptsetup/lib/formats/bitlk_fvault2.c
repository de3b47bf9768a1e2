// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/bitlk_fvault2.h"
#include "lib/formats/foreign_secret.h"

static int read_header(struct bc_desktop *volume, const struct bc_source *source)
{
	*volume = (struct bc_desktop){ 0 };
	if (source->header != source->data)
		return bc_fail(-EINVAL, "a %s header cannot be detached; leave that option out",
			       source->format->type);
	if (source->format == &bc_format_bitlk)
		return bc_format_blame_type(source, "BitLocker",
					    bc_bitlk_read(volume, source->data));
	return bc_format_blame_type(source, "cs_fvault2", bc_fvault2_read(volume, source->data));
}

static int try_secret(struct bc_source *source, const void *volume, const struct bc_secret *secret)
{
	return bc_desktop_unlock(volume, secret, &source->layout.key);
}

static int unlock(struct bc_source *source)
{
	struct bc_desktop volume;
	int err = read_header(&volume, source) ?: bc_key_check_one_source(source->request->key);

	source->layout = volume.layout;
	if (!err)
		err = bc_format_check_usable(source) ?:
			      bc_foreign_try_secrets(source, try_secret, &volume);
	bc_desktop_release(&volume);
	return err;
}

static int describe(struct bc_source *source, json_object *report)
{
	struct bc_desktop volume;
	int err = read_header(&volume, source);

	if (!err) {
		bc_format_describe_layout(report, &volume.layout, volume.key_size);
		bc_report_text(report, "label", volume.label);
	}
	bc_desktop_release(&volume);
	return err ?: source->wants_key ? unlock(source) : 0;
}

/* Neither takes a volume key: nothing could check it, and a wrong one ruins the data. */
const struct bc_format bc_format_bitlk = {
	.type = "bitlk",
	.title = "BitLocker",
	.takes = BC_TAKES_COMMAND,
	.unlock = unlock,
	.describe = describe,
};

const struct bc_format bc_format_fvault2 = {
	.type = "fvault2",
	.title = "FileVault 2",
	.takes = BC_TAKES_COMMAND,
	.unlock = unlock,
	.describe = describe,
};
