// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/loopaes_keys.h"

#include <string.h>

#include "cli/foreign/foreign.h"
#include "cli/foreign/formats/secret.h"
#include "cli/verb.h"
#include "base/error.h"

/* cryptsetup's. */
#define DEFAULT_CIPHER "aes"
#define DEFAULT_KEY_SIZE 32

#define CIPHER_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

static int check_options(const struct cli_foreign_job *job, const char *cipher)
{
	if (job->header != job->data)
		return bc_fail(-EINVAL, "a loop-AES volume has no header; leave that option out");
	if (!opt_key_file.given)
		return bc_fail(-EINVAL, "a loop-AES volume needs --key-file; for an encrypted one, "
					"pipe `gpg --decrypt` to --key-file -");
	if (!cipher[0] || cipher[strspn(cipher, CIPHER_CHARACTERS)])
		return bc_fail(-EINVAL,
			       "loop-AES has its own mode; give --cipher a bare name, such as aes");
	if ((opt_offset.number | opt_skip.number) % BC_SECTOR)
		return bc_fail(-EINVAL, "--offset and --skip must be whole sectors");
	cli_options_warn(CLI_OPTIONS(&opt_tries), "with --key-file");
	return cli_foreign_check_one_secret();
}

static int unlock(const struct cli_foreign_job *job, struct bc_layout *layout)
{
	const struct bc_loopaes_request request = {
		.cipher = opt_cipher.given ? opt_cipher.text : DEFAULT_CIPHER,
		.hash = opt_hash.text,
		.key_size = opt_key_size.number / 8 ?: DEFAULT_KEY_SIZE,
		.offset = opt_offset.number,
		.iv_offset = (opt_skip.given ? opt_skip.number : opt_offset.number) / BC_SECTOR,
	};
	struct bc_secret keys = { 0 };
	int err = check_options(job, request.cipher);

	if (!err)
		err = cli_key_part_read(&keys, opt_key_file.text, &opt_keyfile_offset, &opt_keyfile_size) ?:
			      bc_loopaes_layout(layout, &request, &keys, job->data);
	bc_secret_clear(&keys);
	return err ?: cli_foreign_check_usable(job, layout);
}

static int describe(const struct cli_foreign_job *job, json_object *report)
{
	struct bc_layout layout = { 0 };
	int err = unlock(job, &layout);

	if (!err)
		cli_foreign_describe(report, &layout, bc_loopaes_key_size(&layout));
	bc_layout_clear(&layout);
	return err;
}

const struct cli_foreign cli_loopaes = {
	.title = "loop-AES",
	.options = CLI_OPTIONS(&opt_cipher, &opt_key_size, &opt_hash, &opt_offset, &opt_skip),
	.unlock = unlock,
	.describe = describe,
	.headerless = true,
};
