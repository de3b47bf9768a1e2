// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/bitlk_fvault2.h"

#include <string.h>

#include "cli/foreign/foreign.h"
#include "cli/foreign/formats/secret.h"
#include "cli/verb.h"
#include "cli/volume/unlock.h"
#include "base/error.h"

struct attempt {
	const struct bc_desktop *volume;
	struct bc_secret *key;
};

static int read_header(struct bc_desktop *volume, const struct cli_foreign_job *job)
{
	int err;

	*volume = (struct bc_desktop){ 0 };
	if (job->header != job->data)
		return bc_fail(-EINVAL, "a %s header cannot be detached; leave that option out",
			       opt_type.text);
	err = !strcmp(opt_type.text, "bitlk") ? bc_bitlk_read(volume, job->data) :
						bc_fvault2_read(volume, job->data);
	return cli_foreign_blame_type(job->data, volume->title, err);
}

static int try_secret(const struct bc_secret *secret, void *context)
{
	const struct attempt *attempt = context;

	return bc_desktop_unlock(attempt->volume, secret, attempt->key);
}

static int unlock(const struct cli_foreign_job *job, struct bc_layout *layout)
{
	struct bc_desktop volume;
	int err = read_header(&volume, job) ?: cli_foreign_check_one_secret();

	*layout = volume.layout;
	if (!err)
		err = cli_foreign_check_usable(job, layout) ?:
			      cli_foreign_try_secrets(job->data->path, try_secret,
						      &(struct attempt){ &volume, &layout->key });
	bc_desktop_release(&volume);
	return err;
}

static int describe(const struct cli_foreign_job *job, json_object *report)
{
	struct bc_desktop volume;
	int err = read_header(&volume, job);

	if (!err) {
		cli_foreign_describe(report, &volume.layout, volume.key_size);
		cli_report_text(report, "label", volume.label);
	}
	bc_desktop_release(&volume);
	return err;
}

/* Neither takes --volume-key-file: nothing could check that key, and a wrong one ruins the data. */
const struct cli_foreign cli_bitlk = {
	.title = "BitLocker",
	.options = CLI_OPTIONS(&opt_key_command),
	.unlock = unlock,
	.describe = describe,
};

const struct cli_foreign cli_fvault2 = {
	.title = "FileVault 2",
	.options = CLI_OPTIONS(&opt_key_command),
	.unlock = unlock,
	.describe = describe,
};
