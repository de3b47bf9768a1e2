// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/tcrypt.h"

#include <string.h>

#include "cli/foreign/foreign.h"
#include "cli/foreign/formats/secret.h"
#include "cli/output.h"
#include "cli/prompt.h"
#include "cli/verb.h"
#include "lib/base/error.h"

/* Key files go with a passphrase here, so unlike cli_secret_retry() they do not end the asking. */
static bool retry(int err, unsigned int attempt)
{
	if (err != -EKEYREJECTED || !cli_interactive() || attempt == opt_tries.number)
		return false;
	cli_note("%s", bc_error_message());
	return true;
}

static int unlock(struct bc_device *header, struct bc_device *data, struct bc_layout *layout)
{
	const char *key_files[CLI_OPTION_REPEATS_MAX], *passphrase_file = NULL;
	struct bc_tcrypt_request request = {
		.header = header,
		.data = data,
		.key_files = key_files,
		.pim = (uint32_t)opt_veracrypt_pim.number,
		.hidden = opt_tcrypt_hidden.given,
		.backup = opt_tcrypt_backup.given,
		.hash = opt_hash.text,
		.cipher = opt_cipher.given ? opt_cipher.text : NULL,
	};
	unsigned int attempt = 0;
	int err;

	if (opt_keyfile_offset.given || opt_keyfile_size.given)
		return bc_fail(-EINVAL,
			       "--keyfile-offset and --keyfile-size do not apply to tcrypt");
	for (unsigned int i = 0; i < opt_key_file.given; i++) {
		if (!strcmp(opt_key_file.texts[i], "-"))
			passphrase_file = "-";
		else
			key_files[request.key_file_count++] = opt_key_file.texts[i];
	}
	do {
		err = cli_foreign_secret(&request.passphrase, passphrase_file, data->path) ?:
			      bc_tcrypt_unlock(&request, layout);
		bc_secret_clear(&request.passphrase);
	} while (!passphrase_file && retry(err, ++attempt));
	return err;
}

const struct cli_foreign cli_tcrypt = {
	.title = "tcrypt",
	.options = CLI_OPTIONS(&opt_hash, &opt_cipher, &opt_veracrypt, &opt_veracrypt_pim,
			       &opt_tcrypt_hidden, &opt_tcrypt_backup),
	.unlock = unlock,
};
